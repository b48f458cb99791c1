//! GitHub's REST API, with timeouts and bounded retries.
//!
//! Replies stay untyped: a strict model fails on fields that evalgate never reads.

use std::fmt;
use std::time::{Duration, Instant};

use http::{HeaderMap, Method, StatusCode};
use octocrab::Octocrab;
use octocrab::service::middleware::retry::RetryConfig;
use serde_json::Value;

use super::event::variable;
use crate::text::shortened;

/// GitHub itself ends a request after ten seconds.
const REQUEST_TIME: Duration = Duration::from_secs(12);
/// For all requests together: room for one wait on a secondary rate limit.
const TOTAL_TIME: Duration = Duration::from_secs(100);
const ATTEMPTS: u32 = 3;
const PAGE_SIZE: usize = 100;
const MOST_PAGES: usize = 100;

#[derive(Clone, Debug)]
pub enum Failure {
    /// GitHub answered, and did not act.
    Refused(StatusCode, String),
    RateLimited,
    /// A server error or a broken connection: it may have acted.
    Unknown(String),
    /// No request was made.
    Unable(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Refused(status, message) => write!(out, "GitHub answered {} ({message})", status.as_u16()),
            Failure::RateLimited => out.write_str("GitHub's rate limit does not lift in time"),
            Failure::Unknown(cause) | Failure::Unable(cause) => out.write_str(cause),
        }
    }
}

impl Failure {
    pub fn sentence(&self, what: &str, permission: &str) -> String {
        let fix = match self {
            Failure::Refused(_, message) if message.contains("GitHub App") => {
                "; a personal token cannot create one, so use the workflow's own".to_owned()
            }
            // A private repository answers 404 to a token that may not see it.
            Failure::Refused(StatusCode::FORBIDDEN | StatusCode::NOT_FOUND, _) => {
                format!("; the job needs the permission `{permission}`")
            }
            _ => String::new(),
        };
        format!("The {what} was not posted: {self}{fix}.")
    }
}

pub struct Api {
    runtime: tokio::runtime::Runtime,
    client: Octocrab,
    repository: String,
    deadline: std::cell::Cell<Instant>,
}

/// Without its causes, a transport error says nothing useful.
fn causes(error: impl Into<anyhow::Error>) -> String {
    error.into().root_cause().to_string().lines().next().unwrap_or_default().to_owned()
}

impl Api {
    pub fn from_environment() -> Result<Api, Failure> {
        let needed = |name: &str| variable(name).ok_or_else(|| Failure::Unable(format!("{name} is not set")));
        let token = needed("EVALGATE_TOKEN")?;
        let url = needed("GITHUB_API_URL")?;
        let repository = needed("GITHUB_REPOSITORY")?;
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Failure::Unable("EVALGATE_TOKEN is not a token".to_owned()));
        }
        use_built_in_resolver();
        let connect = || -> anyhow::Result<_> {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let _inside = runtime.enter();
            // reqwest honours the proxy variables and the system's certificates. octocrab's own retries repeat a POST.
            let http = reqwest::Client::builder()
                .timeout(REQUEST_TIME)
                .user_agent(concat!("evalgate/", env!("CARGO_PKG_VERSION")));
            // Loading the certificates takes longer than the gate itself, and plain HTTP has no use for them.
            let http = if url.starts_with("http://") { http.tls_certs_only([]) } else { http }.build()?;
            let builder = Octocrab::builder()
                .base_uri(url.trim_end_matches('/'))?
                .personal_token(token)
                .add_retry_config(RetryConfig::None);
            Ok((builder.build_with_reqwest(http)?, runtime))
        };
        let (client, runtime) =
            connect().map_err(|error| Failure::Unable(format!("no connection can be set up ({})", causes(error))))?;
        Ok(Api { runtime, client, repository, deadline: (Instant::now() + TOTAL_TIME).into() })
    }

    pub fn in_repository(&self, path: &str) -> String {
        format!("/repos/{}/{path}", self.repository)
    }

    pub fn get(&self, path: &str) -> Result<Value, Failure> {
        self.repeat(|| self.once(Method::GET, path, None))
    }

    /// Every page of a list.
    pub fn list(&self, path: &str) -> Result<Vec<Value>, Failure> {
        let mut items = Vec::new();
        for page in 1..=MOST_PAGES {
            let (headers, reply) =
                self.repeat(|| self.send(Method::GET, &format!("{path}?per_page={PAGE_SIZE}&page={page}"), None))?;
            let Value::Array(page) = reply else {
                return Err(Failure::Unable("GitHub's answer is not a list".to_owned()));
            };
            let has_next = headers.get("link").map_or(page.len() == PAGE_SIZE, |links| {
                links.to_str().is_ok_and(|links| links.contains("rel=\"next\""))
            });
            items.extend(page);
            if !has_next {
                break;
            }
        }
        Ok(items)
    }

    /// Tries again after a failure that may pass. `attempt` must be safe to repeat.
    pub fn repeat<T>(&self, mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T, Failure> {
        let mut attempts = 1;
        loop {
            match attempt() {
                Err(Failure::Unknown(_)) if attempts < ATTEMPTS && self.wait(Duration::from_secs(attempts.into())) => {
                    attempts += 1
                }
                Err(Failure::Unknown(cause)) => return Err(Failure::Unable(cause)),
                done => return done,
            }
        }
    }

    pub fn once(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value, Failure> {
        self.send(method, path, body).map(|(_, reply)| reply)
    }

    fn wait(&self, time: Duration) -> bool {
        let is_in_time = time < self.deadline.get().saturating_duration_since(Instant::now());
        if is_in_time {
            std::thread::sleep(time);
        }
        is_in_time
    }

    /// One request. A rate limit means that it was not acted on, so any method is sent again after the wait.
    fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<(HeaderMap, Value), Failure> {
        for _ in 0..ATTEMPTS {
            if Instant::now() >= self.deadline.get() {
                return Err(Failure::Unable("GitHub did not answer in time, or asked to wait too long".to_owned()));
            }
            let (status, headers, text) = self.exchange(method.clone(), path, body)?;
            let reply: Value = serde_json::from_str(&text).unwrap_or_default();
            let message = shortened(reply["message"].as_str().or(status.canonical_reason()).unwrap_or_default(), 200);
            match rate_limit_wait(status, &headers, &message) {
                Some(time) if self.wait(time) => {}
                Some(_) => break,
                None if status.is_success() => return Ok((headers, reply)),
                None if status.is_server_error() => {
                    return Err(Failure::Unknown(format!("GitHub answered {} ({message})", status.as_u16())));
                }
                None => return Err(Failure::Refused(status, message)),
            }
        }
        // Sending more while limited can get a token banned.
        self.deadline.set(Instant::now());
        Err(Failure::RateLimited)
    }

    fn exchange(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<(StatusCode, HeaderMap, String), Failure> {
        let request = http::Request::builder().method(method).uri(path).header("accept", "application/vnd.github+json");
        let started = Instant::now();
        let exchanged = self.runtime.block_on(async {
            let response = self.client.execute(self.client.build_request(request, body)?).await?;
            let status = response.status();
            let headers = response.headers().clone();
            Ok::<_, octocrab::Error>((status, headers, self.client.body_to_string(response).await?))
        });
        if started.elapsed() >= REQUEST_TIME {
            // A server that hangs will likely hang again, so it gets little more of the job's time.
            self.deadline.set(self.deadline.get().min(Instant::now() + REQUEST_TIME));
        }
        exchanged.map_err(|error| Failure::Unknown(format!("GitHub could not be reached ({})", causes(error))))
    }
}

fn rate_limit_wait(status: StatusCode, headers: &HeaderMap, message: &str) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok()?.parse::<u64>().ok();
    let until_reset = header("x-ratelimit-reset").filter(|_| header("x-ratelimit-remaining") == Some(0));
    let until_reset =
        until_reset.map(|reset| reset.saturating_sub(jiff::Timestamp::now().as_second() as u64).saturating_add(1));
    let unstated = (status == StatusCode::TOO_MANY_REQUESTS || message.contains("rate limit")).then_some(60);
    let may_be_limited = matches!(status, StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS);
    header("retry-after").or(until_reset).or(unstated).filter(|_| may_be_limited).map(Duration::from_secs)
}

/// A static glibc would load the host's name-service plug-ins, which were built for another glibc and can crash it.
fn use_built_in_resolver() {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(
                database: *const std::ffi::c_char,
                services: *const std::ffi::c_char,
            ) -> std::ffi::c_int;
        }
        // SAFETY: both are valid C strings, and no other thread is looking a name up.
        unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
    }
}
