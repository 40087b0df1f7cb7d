//! The binary, running on a free loopback port with a folder of its own.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// Only ever reached by a test that is failing.
const PATIENCE: Duration = Duration::from_secs(120);

pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn rollhouse(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rollhouse"));
    command.current_dir(folder).env("TMPDIR", folder).env_remove("RUST_LOG");
    command
}

pub struct Server {
    pub url: String,
    pub agent: ureq::Agent,
    arguments: Vec<&'static str>,
    process: Option<Child>,
    folder: TempDir,
}

impl Server {
    pub fn empty() -> Self {
        Self::run(vec!["serve"], None)
    }

    pub fn with_config(config: &str) -> Self {
        Self::run(vec!["serve", "--config", "rollhouse.toml"], Some(config))
    }

    pub fn run(arguments: Vec<&'static str>, config: Option<&str>) -> Self {
        let agent =
            ureq::Agent::config_builder().proxy(None).http_status_as_error(false).timeout_global(Some(PATIENCE));
        let folder = TempDir::new().unwrap();
        let mut server = Self { url: String::new(), agent: agent.build().into(), arguments, process: None, folder };
        config.inspect(|config| server.write_config(config));
        server.start();
        server
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write_config(&self, config: &str) {
        fs::write(self.path("rollhouse.toml"), config).unwrap();
    }

    /// What the process has printed since it last started.
    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }

    pub fn start(&mut self) {
        let log = File::create(self.path("log")).unwrap();
        let mut command = rollhouse(self.folder.path());
        command.args(&self.arguments).args(["--listen", "127.0.0.1:0"]).stdout(log.try_clone().unwrap()).stderr(log);
        self.process = Some(command.spawn().unwrap());
        self.url = wait_for("the server to listen", || {
            let log = self.log();
            assert!(self.process.as_mut()?.try_wait().unwrap().is_none(), "the server exited:\n{log}");
            Some(log.split_once("listening on ")?.1.split_once([' ', '\n'])?.0.to_owned())
        });
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }

    pub fn signal(&self, name: &str) {
        let script = format!("kill -{name} {}", self.process.as_ref().unwrap().id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    pub fn terminate(&mut self) -> ExitStatus {
        self.signal("TERM");
        let mut process = self.process.take().unwrap();
        wait_for("the server to exit", || process.try_wait().unwrap())
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        read(self.agent.get(format!("{}{path}", self.url)).call())
    }

    pub fn get_json(&self, path: &str) -> Value {
        let (status, body) = self.get(path);
        assert_eq!(status, 200, "{path}: {body}");
        serde_json::from_str(&body).unwrap()
    }

    pub fn post(&self, path: &str, body: &str) -> (u16, String) {
        read(self.agent.post(format!("{}{path}", self.url)).send(body))
    }

    /// The answer, without its last line break.
    #[track_caller]
    pub fn sql(&self, statement: &str) -> String {
        let (status, body) = self.post("/", statement);
        assert_eq!(status, 200, "{statement}\n{body}");
        body.strip_suffix('\n').unwrap_or(&body).to_owned()
    }

    #[track_caller]
    pub fn assert_refused(&self, statement: &str, reason: &str) {
        let (status, body) = self.post("/", statement);
        assert!(status != 200 && body.contains(reason), "{statement}\nanswered {status}: {body}");
    }

    pub fn wait_for_answer(&self, query: &str, answer: &str) {
        wait_for(&format!("`{query}` to give `{answer}`"), || (self.sql(query) == answer).then_some(()));
    }
}

pub fn read(response: Result<ureq::http::Response<ureq::Body>, ureq::Error>) -> (u16, String) {
    let mut response = response.unwrap();
    (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("the server's log:\n{}", self.log());
        }
    }
}
