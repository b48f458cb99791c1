//! A stateful GitHub on the loopback interface, and a runner that points evalgate at it.

use std::io::Write;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use crate::project::{Project, Run};

pub const TOKEN: &str = "made-up-token-0123456789";
pub const BOT: &str = "github-actions[bot]";
/// GitHub Enterprise's base path, so that every test shows it is kept.
const REPOSITORY: &str = "/api/v3/repos/example/shop/";

/// A scripted failure of the next requests whose method and path hold `on`.
#[derive(Clone, Default)]
pub struct Fault {
    pub on: &'static str,
    pub times: usize,
    pub status: u16,
    pub message: &'static str,
    pub headers: Vec<(&'static str, String)>,
    pub takes_effect: bool,
}

#[derive(Default)]
pub struct State {
    pub comments: Vec<Value>,
    pub checks: Vec<Value>,
    pub pull: Value,
    pub faults: Vec<Fault>,
    pub requests: Vec<String>,
    /// Whose personal token it is; None for the workflow's own.
    pub person: Option<&'static str>,
}

pub struct GitHub {
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
    pub url: String,
}

impl GitHub {
    pub fn new() -> Self {
        let (server, state) = (Arc::new(Server::http("127.0.0.1:0").unwrap()), Arc::new(Mutex::new(State::default())));
        let github =
            Self { url: format!("http://{}", server.server_addr()), server: server.clone(), state: state.clone() };
        std::thread::spawn(move || server.incoming_requests().for_each(|request| state.lock().unwrap().serve(request)));
        github
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn fail(&self, fault: Fault) {
        self.state().faults.push(fault);
    }

    /// The bodies of the comments that `login` wrote.
    pub fn comments_by(&self, login: &str) -> Vec<String> {
        self.state()
            .comments
            .iter()
            .filter(|comment| comment["user"]["login"] == login)
            .map(|comment| comment["body"].as_str().unwrap().to_owned())
            .collect()
    }

    /// `arguments` as the runner would start them in `project` on this event.
    pub fn step(&self, project: &Project, arguments: &str, event: &str, payload: &Value) -> Command {
        project
            .write(".git/runner/event.json", payload.to_string())
            .write(".git/runner/output", "")
            .write(".git/runner/summary", "");
        let mut command = project.evalgate(arguments);
        let files = [
            ("GITHUB_EVENT_PATH", "event.json"),
            ("GITHUB_OUTPUT", "output"),
            ("GITHUB_STEP_SUMMARY", "summary"),
            ("RUNNER_TEMP", ""),
        ];
        command.envs(files.map(|(name, file)| (name, project.path(&format!(".git/runner/{file}")))));
        command.envs([
            ("GITHUB_EVENT_NAME", event),
            ("GITHUB_REPOSITORY", "example/shop"),
            ("GITHUB_RUN_ID", "5"),
            ("EVALGATE_TOKEN", TOKEN),
        ]);
        command
            .env("GITHUB_API_URL", format!("{}/api/v3", self.url))
            .env("GITHUB_SERVER_URL", &self.url)
            .env("GITHUB_SHA", project.git("rev-parse HEAD"));
        command
    }

    /// Makes `head` the head of pull request 7, and returns its event.
    pub fn open_pull_request(&self, base: &str, head: &str) -> Value {
        let side = |sha: &str| json!({"sha": sha, "ref": "topic", "repo": {"full_name": "example/shop"}});
        self.state().pull = json!({"number": 7, "head": side(head), "base": side(base)});
        json!({"pull_request": self.state().pull})
    }

    /// Commits the work tree as a new pull request, and runs the Action on it.
    pub fn push_and_run(&self, project: &Project, variables: &[(&str, &str)]) -> Run {
        let head = project.commit();
        let event = self.open_pull_request(&head, &head);
        Run::of(self.step(project, "action", "pull_request", &event).envs(variables.iter().copied()))
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl State {
    pub fn add_comment(&mut self, login: Option<&str>, body: &str) -> Value {
        let id = self.comments.last().map_or(1, |last| last["id"].as_u64().unwrap() + 1);
        self.comments.push(json!({"id": id, "user": login.map(|login| json!({"login": login})), "body": body}));
        self.comments[self.comments.len() - 1].clone()
    }

    fn serve(&mut self, mut request: Request) {
        let (method, path) = (request.method().to_string(), request.url().to_owned());
        let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        self.requests.push(format!("{method} {path}"));
        // `tests/rigs/openapi.py` holds this log against GitHub's own description of its API.
        if let Some(log) = std::env::var_os("REQUEST_LOG") {
            let line = format!("{}\n", json!({"method": method, "path": path.split("/api/v3").last(), "body": body}));
            std::fs::OpenOptions::new()
                .create(true)
                .append(true)
                .open(log)
                .unwrap()
                .write_all(line.as_bytes())
                .unwrap();
        }
        let has = |name: &'static str, text: &str| {
            request.headers().iter().any(|header| header.field.equiv(name) && header.value.as_str().contains(text))
        };
        let fault =
            self.faults.iter_mut().find(|fault| fault.times > 0 && format!("{method} {path}").contains(fault.on)).map(
                |fault| {
                    fault.times -= 1;
                    fault.clone()
                },
            );
        let (mut status, mut reply, mut headers) = (401, json!({"message": "Bad credentials"}), Vec::new());
        if has("authorization", TOKEN) && has("user-agent", "") && fault.as_ref().is_none_or(|fault| fault.takes_effect)
        {
            (status, reply) = self.answer(&method, &path, body, &mut headers);
        }
        if let Some(fault) = fault {
            (status, reply, headers) = (fault.status, json!({"message": fault.message}), fault.headers);
        }
        let response = Response::from_string(reply.to_string()).with_status_code(status);
        let _ =
            request.respond(headers.into_iter().fold(response, |response, (name, value)| {
                response.with_header(Header::from_bytes(name, value).unwrap())
            }));
    }

    fn answer(
        &mut self,
        method: &str,
        url: &str,
        mut body: Value,
        headers: &mut Vec<(&'static str, String)>,
    ) -> (u16, Value) {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let parameter = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse::<usize>().ok());
        let too_long = [&body["body"], &body["output"]["summary"]]
            .iter()
            .any(|text| text.as_str().is_some_and(|text| text.len() > 65_535));
        let refusal = |status: u16, message: &str| (status, json!({"message": message}));
        let parts: Vec<&str> = path.split_once(REPOSITORY).map_or(path, |(_, rest)| rest).split('/').collect();
        match (method, &parts[..]) {
            _ if too_long || body["output"]["annotations"].as_array().is_some_and(|list| list.len() > 50) => {
                refusal(422, "Validation Failed")
            }
            ("GET", [.., "v3", "user"]) => self
                .person
                .map_or(refusal(403, "Resource not accessible by integration"), |login| (200, json!({"login": login}))),
            ("POST", ["check-runs"]) if self.person.is_some() => {
                refusal(403, "You must authenticate via a GitHub App.")
            }
            ("POST", ["check-runs"]) => {
                // A strict client model has choked on a pull request in this shape.
                (body["app"], body["pull_requests"]) =
                    (json!({"slug": "github-actions"}), json!([{"id": 1, "head": null}]));
                self.checks.push(body.clone());
                (201, body)
            }
            ("GET", ["commits", _, "check-runs"]) => (200, json!({"check_runs": self.checks})),
            ("GET", ["pulls", "7"]) => (200, self.pull.clone()),
            ("GET", ["pulls"]) => (200, json!([self.pull])),
            ("GET", ["issues", "7", "comments"]) => {
                let (size, page) = (parameter("per_page=").unwrap_or(30), parameter("page=").unwrap_or(1));
                headers.push((
                    "link",
                    format!(
                        "<{path}?page={}>; rel=\"{}\"",
                        page + 1,
                        if self.comments.len() > size * page { "next" } else { "first" }
                    ),
                ));
                (200, self.comments.iter().skip(size * (page - 1)).take(size).cloned().collect())
            }
            ("POST", ["issues", "7", "comments"]) => {
                (201, self.add_comment(self.person.or(Some(BOT)), body["body"].as_str().unwrap()))
            }
            (_, ["issues", "comments", id]) => {
                match self.comments.iter().position(|comment| comment["id"].as_u64() == id.parse().ok()) {
                    Some(index) if method == "DELETE" => (200, self.comments.remove(index)),
                    Some(index) => {
                        self.comments[index]["body"] = body["body"].take();
                        (200, self.comments[index].clone())
                    }
                    None => refusal(404, "Not Found"),
                }
            }
            _ => refusal(404, "Not Found"),
        }
    }
}
