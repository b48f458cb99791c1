//! Runs the whole gate on two files, and renders every format. Any panic is a finding.

use evalgate::Format::{Html, Json, Junit, Markdown, Text};

pub fn run(policy: &[u8], results: &[u8]) {
    let folder = std::env::temp_dir().join(format!("evalgate-fuzz-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("evalgate.yml"), policy).unwrap();
    std::fs::write(folder.join("results"), results).unwrap();
    let report = evalgate::Check::new(folder.join("evalgate.yml")).run();
    for format in [Text, Json, Markdown, Html, Junit] {
        report.render(format);
    }
}
