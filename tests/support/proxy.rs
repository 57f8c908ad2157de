//! A proxy on loopback between an operator and the API server, which can delay, refuse, cut or lose traffic.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::api::Api;

pub struct Request {
    pub method: String,
    pub path: String,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub fn is_watch(&self) -> bool {
        self.path.contains("watch=true")
    }
}

pub enum Treatment {
    Pass,
    /// Answer with this status code, and `Retry-After: 1`.
    Refuse(u16),
    /// Answer 403 in the words of RBAC.
    Forbid,
    /// Answer 429, and ask for a pause of this many seconds.
    Pause(u32),
    Reset,
    /// The server gets the request, and the client a closed connection.
    LoseReply,
}

type Rule = Arc<dyn Fn(&Request) -> Treatment + Send + Sync>;

#[derive(Default)]
struct State {
    rule: Mutex<Option<Rule>>,
    /// Events of watches whose path holds this are held back.
    held: Mutex<Option<String>>,
    /// Each open connection, and whether it has gone silent.
    connections: Mutex<Vec<(TcpStream, Arc<AtomicBool>)>>,
    stopped: AtomicBool,
}

pub struct Proxy {
    pub url: String,
    state: Arc<State>,
}

impl Proxy {
    pub fn start(api: Arc<Api>) -> Self {
        let (listener, state) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(State::default()));
        let proxy = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: state.clone() };
        let server = (api.url.clone(), api.agent.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !state.stopped.load(Ordering::SeqCst)) {
                let (server, state, silent) = (server.clone(), state.clone(), Arc::new(AtomicBool::new(false)));
                stream.set_nodelay(true).unwrap();
                state.connections.lock().unwrap().push((stream.try_clone().unwrap(), silent.clone()));
                std::thread::spawn(move || {
                    let _ = relay(&stream, &server, &state, &silent);
                    if !silent.load(Ordering::SeqCst) {
                        let _ = stream.shutdown(Shutdown::Both);
                        state.connections.lock().unwrap().retain(|(_, other)| !Arc::ptr_eq(other, &silent));
                    }
                });
            }
        });
        proxy
    }

    /// Decides about each request from now on. The rule may block, and may change the cluster first.
    pub fn treat(&self, rule: impl Fn(&Request) -> Treatment + Send + Sync + 'static) {
        *self.state.rule.lock().unwrap() = Some(Arc::new(rule));
    }

    /// Holds back the events of the watches whose path holds `part`.
    pub fn hold(&self, part: &str) {
        *self.state.held.lock().unwrap() = Some(part.to_owned());
    }

    pub fn heal(&self) {
        self.state.rule.lock().unwrap().take();
        self.state.held.lock().unwrap().take();
    }

    /// Closes every connection. Events that were held back are lost.
    pub fn cut(&self) {
        self.state.connections.lock().unwrap().drain(..).for_each(|(stream, _)| _ = stream.shutdown(Shutdown::Both));
    }

    /// The connections that are open now stay open, and never carry anything again.
    pub fn silence(&self) {
        self.state.connections.lock().unwrap().iter().for_each(|(_, silent)| silent.store(true, Ordering::SeqCst));
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.state.stopped.store(true, Ordering::SeqCst);
        self.heal();
        self.cut();
        let _ = TcpStream::connect(self.url.trim_start_matches("http://"));
    }
}

pub fn read_request(reader: &mut impl BufRead) -> io::Result<Request> {
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let [method, path, _] = head.first().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ').collect::<Vec<_>>()[..] else {
        panic!("{head:?}")
    };
    let headers: Vec<_> = head[1..]
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let mut body =
        vec![
            0;
            headers.iter().find(|(name, _)| name == "content-length").map_or(0, |(_, length)| length.parse().unwrap())
        ];
    reader.read_exact(&mut body)?;
    Ok(Request { method: method.to_owned(), path: path.to_owned(), headers, body })
}

fn relay(
    mut stream: &TcpStream,
    (url, agent): &(String, ureq::Agent),
    state: &State,
    silent: &AtomicBool,
) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let request = read_request(&mut reader)?;
        let rule = state.rule.lock().unwrap().clone();
        let treatment = if silent.load(Ordering::SeqCst) {
            Treatment::Reset
        } else {
            rule.map_or(Treatment::Pass, |rule| rule(&request))
        };
        match treatment {
            Treatment::Reset => return Ok(()),
            Treatment::Refuse(code) => {
                let body = format!(r#"{{"kind":"Status","code":{code},"message":"injected fault {code}"}}"#);
                write!(
                    stream,
                    "HTTP/1.1 {code} Injected\r\nRetry-After: 1\r\nContent-Length: {}\r\n\r\n{body}",
                    body.len()
                )?;
                continue;
            }
            Treatment::Forbid => {
                let body = r#"{"kind":"Status","code":403,"message":"User \"yop\" cannot do this"}"#;
                write!(stream, "HTTP/1.1 403 Injected\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
                continue;
            }
            Treatment::Pause(seconds) => {
                write!(stream, "HTTP/1.1 429 Injected\r\nRetry-After: {seconds}\r\nContent-Length: 0\r\n\r\n")?;
                continue;
            }
            Treatment::Pass | Treatment::LoseReply => {}
        }
        let mut forwarded =
            http::Request::builder().method(request.method.as_str()).uri(format!("{url}{}", request.path));
        for (name, value) in request
            .headers
            .iter()
            .filter(|(name, _)| ["authorization", "accept", "content-type"].contains(&name.as_str()))
        {
            forwarded = forwarded.header(name, value);
        }
        let answer = agent.run(forwarded.body(&request.body[..]).unwrap()).map_err(io::Error::other)?;
        if matches!(treatment, Treatment::LoseReply) {
            return Ok(());
        }
        write!(stream, "HTTP/1.1 {}\r\nTransfer-Encoding: chunked\r\n\r\n", answer.status())?;
        let (mut body, mut chunk) = (answer.into_body().into_reader(), vec![0; 1 << 16]);
        loop {
            let length = body.read(&mut chunk)?;
            while request.is_watch()
                && state.held.lock().unwrap().as_ref().is_some_and(|part| request.path.contains(part))
            {
                std::thread::sleep(Duration::from_millis(10));
            }
            if silent.load(Ordering::SeqCst) {
                return Ok(());
            }
            stream.write_all(&[format!("{length:x}\r\n").as_bytes(), &chunk[..length], b"\r\n"].concat())?;
            if length == 0 {
                break;
            }
        }
    }
}
