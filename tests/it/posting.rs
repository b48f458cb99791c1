//! The check run and the comment, on GitHub's worst days.

use serde_json::json;

use crate::github::{BOT, Fault, GitHub, TOKEN};
use crate::project::{POLICY, Project, Run, rows};

fn failing() -> (GitHub, Project) {
    (GitHub::new(), Project::new(POLICY, &rows("web/a 0/9, app/a 40/40")))
}

fn warnings(run: &Run) -> Vec<&str> {
    run.stdout.lines().filter(|line| line.starts_with("::warning")).collect()
}

#[test]
fn one_comment_is_kept_among_hundreds_and_among_copies_of_its_marker() {
    let (github, project) = failing();
    (0..250).for_each(|index| {
        drop(github.state().add_comment([None, Some(BOT), Some("reviewer")][index % 3], "Looks good"))
    });
    assert!(warnings(&github.push_and_run(&project, &[])).is_empty());
    let first = github.comments_by(BOT).pop().unwrap();
    github.state().comments[2]["body"] = first.clone().into();
    github.state().comments[1]["body"] = format!("> {first}").into();
    github.state().add_comment(Some(BOT), &first);
    github.push_and_run(project.write("results.csv", rows("web/a 40/40, app/a 40/40")), &[("GITHUB_RUN_ID", "6")]);
    let state = github.state();
    assert_eq!((state.comments.len(), &state.comments[2]["body"], state.checks.len()), (251, &json!(first), 2));
    assert!(state.comments[250]["body"].as_str().unwrap().contains("The check passes"));
    // Each check names its own run, since GitHub may file it under another.
    assert!(
        state.checks[1]["details_url"].as_str().unwrap().ends_with("/runs/6")
            && state.checks[0]["external_id"] != state.checks[1]["external_id"]
    );
}

#[test]
fn a_post_that_fails_after_taking_effect_is_not_repeated() {
    let (github, project) = failing();
    for on in ["POST /api/v3/repos/example/shop/issues", "POST /api/v3/repos/example/shop/check-runs"] {
        github.fail(Fault { on, times: 9, status: 500, takes_effect: true, ..Fault::default() });
    }
    let run = github.push_and_run(&project, &[]);
    assert_eq!((github.comments_by(BOT).len(), github.state().checks.len(), warnings(&run).len()), (1, 1, 0));
}

#[test]
fn an_older_run_never_overwrites_a_newer_one() {
    let (github, project) = failing();
    github.push_and_run(&project, &[("GITHUB_RUN_ID", "9")]);
    let (comments, event) = (github.comments_by(BOT), json!({"pull_request": github.state().pull}));
    project.write("results.csv", rows("web/a 40/40, app/a 40/40"));
    let rerun = |id: &str| Run::of(github.step(&project, "action", "pull_request", &event).env("GITHUB_RUN_ID", id));
    assert_eq!((rerun("8").exit, rerun("9").exit), (0, 0));
    github.state().pull["head"]["sha"] = "abcdef0".into();
    assert_eq!((rerun("10").exit, github.comments_by(BOT)), (0, comments));
}

#[test]
fn each_policy_and_each_id_has_its_own_comment() {
    let (github, project) = failing();
    project.write("other/evalgate.yml", POLICY.replace("results.csv", "../results.csv"));
    for variable in [
        ("EVALGATE_ID", ""),
        ("EVALGATE_ID", "a --> b"),
        ("EVALGATE_POLICY", "other/evalgate.yml"),
        ("EVALGATE_POLICY", "./evalgate.yml"),
    ]
    .repeat(2)
    {
        github.push_and_run(&project, &[variable]);
    }
    assert_eq!(github.comments_by(BOT).len(), 3);
}

#[test]
fn the_comment_input_chooses_when() {
    let (github, project) = (GitHub::new(), Project::new(POLICY, &rows("web/a 40/40")));
    for (cells, when, comments) in
        [("40/40", "trouble", 0), ("0/9", "never", 0), ("0/9", "trouble", 1), ("40/40", "trouble", 1)]
    {
        github
            .push_and_run(project.write("results.csv", rows(&format!("web/a {cells}"))), &[("EVALGATE_COMMENT", when)]);
        assert_eq!(github.comments_by(BOT).len(), comments, "{cells} {when}");
    }
    assert!(github.comments_by(BOT)[0].contains("The check passes"));
    github.push_and_run(&project, &[("EVALGATE_COMMENT", "often")]).assert_error(&["always, trouble or never"]);
}

#[test]
fn a_read_only_token_leaves_the_summary_the_annotations_and_one_warning() {
    let (github, project) = failing();
    github.fail(Fault {
        on: "POST",
        times: 9,
        status: 403,
        message: "Resource not accessible by integration",
        ..Fault::default()
    });
    let run = github.push_and_run(&project, &[]);
    let [warning] = warnings(&run)[..] else { panic!("{}", run.stdout) };
    assert!(
        ["not accessible", "checks: write", "pull-requests: write"].iter().all(|words| warning.contains(words)),
        "{warning}"
    );
    assert!(
        run.exit == 1
            && run.stdout.contains("::error file=evalgate.yml,line=4,")
            && project.read(".git/runner/summary").contains("0 of 9")
    );
}

#[test]
fn a_personal_token_still_keeps_one_comment() {
    let (github, project) = failing();
    github.state().person = Some("release-bot");
    github.push_and_run(&project, &[]);
    assert!(warnings(&github.push_and_run(&project, &[]))[0].contains("personal token"));
    assert_eq!(github.comments_by("release-bot").len(), 1);
}

#[test]
fn both_rate_limits_are_waited_for_within_bounds() {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let primary =
        |reset: u64| vec![("x-ratelimit-remaining", "0".to_owned()), ("x-ratelimit-reset", reset.to_string())];
    for (status, headers, requests_get_through) in [
        (429, vec![("retry-after", "1".to_owned())], true),
        (403, primary(now), true),
        (403, primary(now + 3_000), false),
    ] {
        let (github, project) = failing();
        github.fail(Fault { on: "POST", times: 1, status, headers, ..Fault::default() });
        let run = github.push_and_run(&project, &[]);
        assert_eq!((run.exit, github.state().checks.len() == 1), (1, requests_get_through));
        assert!(
            requests_get_through || (github.state().requests.len() == 1 && warnings(&run)[0].contains("rate limit"))
        );
    }
}

#[test]
fn a_pass_stays_a_pass_when_github_is_down_or_hangs() {
    let (github, project) = (GitHub::new(), Project::new(POLICY, &rows("web/a 40/40")));
    github.fail(Fault { on: "", times: 999, status: 503, ..Fault::default() });
    let down = github.push_and_run(&project, &[]);
    assert!(down.exit == 0 && warnings(&down)[0].contains("503") && github.state().requests.len() < 20);
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let hung =
        github.push_and_run(&project, &[("GITHUB_API_URL", &format!("http://{}", silent.local_addr().unwrap()))]);
    assert!(hung.exit == 0 && warnings(&hung)[0].contains("did not answer in time"), "{}", hung.stdout);
}

#[test]
fn requests_go_through_a_proxy() {
    let ((proxy, project), direct) = (failing(), GitHub::new());
    proxy.push_and_run(&project, &[("GITHUB_API_URL", &format!("{}/api/v3", direct.url)), ("http_proxy", &proxy.url)]);
    assert_eq!((proxy.comments_by(BOT).len(), direct.state().requests.len()), (1, 0));
}

#[test]
fn three_thousand_failing_cells_fit_every_limit() {
    let cells: Vec<_> =
        (0..3_000).map(|cell| format!("渠道{}/退款与价格保护问题{} 0/{}", cell % 3, cell / 3, 4 + cell % 20)).collect();
    let (github, project) = (GitHub::new(), Project::new(POLICY, &rows(&cells.join(", "))));
    let run = github.push_and_run(&project, &[]);
    let (comment, summary) = (github.comments_by(BOT).remove(0), project.read(".git/runner/summary"));
    assert!(warnings(&run).is_empty() && github.state().checks.len() == 1 && summary.len() < 1 << 20);
    assert!(
        comment.contains("What blocks")
            && comment.contains("no overall score")
            && comment.matches("<details>").count() == comment.matches("</details>").count()
    );
    assert!(run.stdout.lines().filter(|line| line.starts_with("::error")).count() <= 10);
}

#[test]
fn text_from_the_change_issues_no_command_forges_no_output_and_leaks_no_token() {
    let (github, project) = (GitHub::new(), crate::reports::awkward_project());
    let run = github.push_and_run(project.edit("results.csv", "forged", &format!("forged {TOKEN}")), &[]);
    let commands: Vec<_> =
        run.stdout.lines().filter(|line| line.trim_start().starts_with("::") || line.contains("##[")).collect();
    assert!(
        commands.len() == 1
            && commands[0].starts_with("::error file=evalgate.yml,line=5,")
            && !commands[0].contains("##["),
        "{commands:?}"
    );
    let outputs = project.read(".git/runner/output");
    assert_eq!(
        outputs.lines().map(|line| line.split('=').next().unwrap()).collect::<Vec<_>>(),
        ["verdict", "channels", "report", "html"]
    );
    let posted = format!("{:?}{}", github.comments_by(BOT), github.state().checks[0]);
    assert!(
        !posted.contains("@octocat")
            && ![posted, outputs, run.stdout, project.read(".git/runner/summary")].concat().contains(TOKEN)
    );
}

#[test]
fn post_comments_only_on_the_pull_request_of_the_runs_commit() {
    let (github, project) = failing();
    let head = project.commit();
    github.open_pull_request(&head, &head);
    let mut report = project.check("").json;
    report["findings"][0]["message"] = "<img src=x> @octocat".into();
    let post = |report: &serde_json::Value, sha: &str, branch: &str| {
        let event = json!({"workflow_run": {"id": 5, "head_sha": sha, "head_branch": branch, "head_repository": {"full_name": "example/shop"}, "pull_requests": []}});
        Run::of(&mut github.step(
            project.write("report.json", report.to_string()),
            "post report.json",
            "workflow_run",
            &event,
        ))
        .exit
    };
    report["pull_request"] = 7.into();
    assert_eq!(
        [
            post(&report, "abcdef0", "other"),
            post(&report, "abcdef0", "topic"),
            post(&json!({"version": 1}), &head, "topic")
        ],
        [2, 0, 2]
    );
    assert!(github.state().comments.is_empty() && github.state().checks.is_empty());
    assert_eq!(post(&report, &head, "topic"), 0);
    report["pull_request"].take();
    assert_eq!(post(&report, &head, "topic"), 0);
    let [comment] = &github.comments_by(BOT)[..] else { panic!("not one comment") };
    assert!(comment.contains("octocat") && !comment.contains("@octocat") && !comment.contains("<img"));

    let released = serde_json::from_str(include_str!("../stored/0.1.0/report.json")).unwrap();
    assert_eq!(post(&released, &head, "topic"), 0);
    let comment = &github.comments_by(BOT)[0];
    assert!(
        ["red line 2% → 3%", "marketplace", "The app's price rules"].iter().all(|words| comment.contains(words)),
        "{comment}"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_private_certificate_is_trusted_only_when_the_runner_trusts_it() {
    use std::io::{BufRead, BufReader, Write};
    let [own, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(own.signing_key.serialize_der());
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![own.cert.der().clone()], key.into());
    let (config, listener) =
        (std::sync::Arc::new(config.unwrap()), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming() {
            let mut stream = BufReader::new(rustls::StreamOwned::new(
                rustls::ServerConnection::new(config.clone()).unwrap(),
                socket.unwrap(),
            ));
            if stream.read_line(&mut String::new()).is_ok() {
                let _ = stream
                    .get_mut()
                    .write_all(b"HTTP/1.1 201 Created\r\ncontent-length: 2\r\nconnection: close\r\n\r\n{}");
                let _ = std::io::copy(&mut stream, &mut std::io::sink());
            }
        }
    });
    let (github, project) = failing();
    for (trusted, troubles) in [(own.cert.pem(), 0), (other.cert.pem(), 1)] {
        let file = project.write("ca.pem", trusted).path("ca.pem");
        let run = github.push_and_run(
            &project,
            &[("GITHUB_API_URL", &url), ("SSL_CERT_FILE", file.to_str().unwrap()), ("EVALGATE_COMMENT", "never")],
        );
        assert!(
            warnings(&run).len() == troubles && warnings(&run).iter().all(|warning| warning.contains("certificate")),
            "{}",
            run.stdout
        );
    }
}
