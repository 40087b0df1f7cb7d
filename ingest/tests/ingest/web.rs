//! An HTTP server on loopback that gives set answers, to stand in for a registry or a token endpoint.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

#[derive(Clone)]
pub struct Web {
    pub url: String,
    /// By path. A path without one is never answered.
    answers: Arc<Mutex<HashMap<String, String>>>,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Web {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let web = Self { url, answers: Arc::default(), requests: Arc::default() };
        let server = web.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(server.clone().serve(stream));
            }
        });
        web
    }

    /// `status` may go on with headers.
    pub fn answer(&self, path: &str, status: &str, body: &str) {
        let answer = format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        self.answers.lock().insert(path.into(), answer);
    }

    pub fn json(&self, path: &str, body: Value) {
        self.answer(path, "200 OK", &body.to_string());
    }

    /// Each with its headers.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().clone()
    }

    async fn serve(self, stream: TcpStream) {
        let (mut stream, mut head) = (BufReader::new(stream), String::new());
        while stream.read_line(&mut head).await.is_ok_and(|bytes| bytes > 2) {}
        let answer = head.split([' ', '?']).nth(1).and_then(|path| self.answers.lock().get(path).cloned());
        self.requests.lock().push(head);
        stream.write_all(answer.unwrap_or_default().as_bytes()).await.ok();
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.ok();
    }
}
