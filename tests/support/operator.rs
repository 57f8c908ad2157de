//! A running `yopctl`, with its log and its HTTP endpoints.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::{eventually, until};

pub struct Operator {
    child: Child,
    log: Arc<Mutex<String>>,
}

/// The processor time that a process has used, which Linux counts in hundredths of a second.
pub fn cpu_of(process: u32) -> Duration {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let ticks = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(11).take(2);
    Duration::from_millis(ticks.map(|ticks| 10 * ticks.parse::<u64>().unwrap()).sum())
}

impl Operator {
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let log = Arc::new(Mutex::new(String::new()));
        let streams: [Box<dyn Read + Send>; 2] =
            [Box::new(child.stdout.take().unwrap()), Box::new(child.stderr.take().unwrap())];
        for stream in streams {
            let log = log.clone();
            std::thread::spawn(move || {
                BufReader::new(stream)
                    .lines()
                    .map_while(Result::ok)
                    .for_each(|line| *log.lock().unwrap() += &(line + "\n"))
            });
        }
        Self { child, log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn cpu(&self) -> Duration {
        cpu_of(self.id())
    }

    /// How many files and connections it has open.
    pub fn descriptors(&self) -> usize {
        std::fs::read_dir(format!("/proc/{}/fd", self.id())).unwrap().count()
    }

    /// `VmRSS` for now or `VmHWM` for the peak, in MiB.
    pub fn memory(&self, field: &str) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        status.split_once(field).unwrap().1.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    /// Waits for a line of the log, and returns what follows `part` in it.
    #[track_caller]
    pub fn logged(&self, part: &str) -> String {
        eventually(|| {
            Some(self.log())
                .and_then(|log| Some(log.split_once(part)?.1.lines().next()?.to_owned()))
                .ok_or_else(|| format!("`{part}` in the log"))
        })
    }

    /// The status code and the body of /metrics, /healthz or /readyz.
    pub fn http(&self, path: &str) -> (u16, String) {
        let address = self.logged(if path == "/metrics" {
            "serving metrics requests on "
        } else {
            "serving health-probe requests on "
        });
        let (mut stream, mut answer) = (TcpStream::connect(address.split('"').next().unwrap()).unwrap(), String::new());
        stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    /// The sum of the samples that start with one of these texts.
    pub fn metric(&self, starts: &[&str]) -> f64 {
        let (_, metrics) = self.http("/metrics");
        let samples = metrics.lines().filter(|line| starts.iter().any(|start| line.starts_with(start)));
        samples.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    pub fn passes(&self) -> f64 {
        self.metric(&["controller_runtime_reconcile_total"])
    }

    /// Waits until there have been at least this many passes. An operator with a short period may never idle.
    #[track_caller]
    pub fn has_made(&self, passes: f64) {
        until("the passes", || self.passes() >= passes);
    }

    /// Waits until there have been at least this many passes, and none is running or queued.
    #[track_caller]
    pub fn idle_after(&self, passes: f64) {
        self.has_made(passes);
        until("the operator to idle", || self.metric(&["workqueue_depth", "controller_runtime_active_workers"]) == 0.0);
    }

    /// Makes a change, and waits until the operator has reacted to it.
    #[track_caller]
    pub fn reacts_to<T>(&self, change: impl FnOnce() -> T) -> T {
        self.idle_after(0.0);
        let (before, result) = (self.passes(), change());
        self.idle_after(before + 1.0);
        result
    }

    pub fn signal(&self, name: &str) {
        assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.id())]).status().unwrap().success());
    }

    #[track_caller]
    pub fn exit(&mut self) -> ExitStatus {
        eventually(|| self.child.try_wait().unwrap().ok_or_else(|| "the process to exit".to_owned()))
    }

    /// SIGTERM, which must end it cleanly.
    #[track_caller]
    pub fn stop(mut self) {
        self.signal("TERM");
        assert!(self.exit().success());
    }
}

/// `kill -9`.
impl Drop for Operator {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
        if std::thread::panicking() {
            eprintln!("-- the log of yopctl\n{}", self.log());
        } else {
            assert!(!self.log().contains("panicked"), "{}", self.log());
        }
    }
}
