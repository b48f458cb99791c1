//! The source is laid out as `docs/architecture.md` says.

use std::path::{Path, PathBuf};

use regex::Regex;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn page() -> String {
    std::fs::read_to_string(root().join("docs/architecture.md")).unwrap()
}

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => {
            path.extension().filter(|extension| *extension == "rs").map(|_| path.to_owned()).into_iter().collect()
        }
    }
}

/// Each file under `src` but the two roots: its module, its path, and its code without comments or tests.
fn sources() -> Vec<(String, PathBuf, String)> {
    let source = root().join("src");
    let read = |path: PathBuf| {
        let top = path.strip_prefix(&source).unwrap().iter().next().unwrap();
        let module = top.to_str().unwrap().trim_end_matches(".rs").to_owned();
        let text = std::fs::read_to_string(&path).unwrap();
        let lines = text.lines().take_while(|line| *line != "#[cfg(test)]");
        (module, path, lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n"))
    };
    rust_files(&source).into_iter().map(read).filter(|(module, ..)| module != "lib" && module != "main").collect()
}

#[test]
fn each_module_imports_only_from_those_before_it() {
    let page = page();
    let first_cells = page.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` |")).map(|(cell, _)| cell);
    let order: Vec<&str> = first_cells.flat_map(|cell| cell.split("`, `")).collect();
    let place = |module: &str| {
        order.iter().position(|own| *own == module).unwrap_or_else(|| panic!("the page lacks `{module}`"))
    };
    let import = Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    for (module, path, code) in sources() {
        for found in import.captures_iter(&code) {
            for imported in found[1].trim_matches(['{', '}']).split(", ") {
                assert!(place(imported) <= place(&module), "{} imports `{imported}`", path.display());
            }
        }
    }
}

#[test]
fn what_decides_reads_no_file_and_only_one_module_has_a_network() {
    for (module, path, code) in sources() {
        let uses = |words: &[&str]| words.iter().any(|word| code.contains(word));
        if ["gates", "findings", "report", "statistics"].contains(&&*module) {
            assert!(
                !uses(&["std::fs", "std::process", "std::env", "crate::input", "crate::git"]),
                "{}",
                path.display()
            );
        }
        assert!(module == "github" || !uses(&["octocrab", "tokio", "std::net"]), "{}", path.display());
    }
}

#[test]
fn every_file_that_the_page_names_exists() {
    let page = page();
    let named: Vec<_> =
        page.split('`').skip(1).step_by(2).filter(|name| name.contains('/') || name.ends_with(".rs")).collect();
    assert!(named.len() > 10);
    for name in named {
        assert!(root().join("src").join(name).exists() || root().join(name).exists(), "{name}");
    }
}
