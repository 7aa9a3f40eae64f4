//! A hub under `/jobs` in an axum program.

use serde_json::Value;
use tokio::net::TcpListener;
use trackside::{Client, Feed, Hub, HubBuilder, Subscription, Update};

use super::{soon, until};

pub struct Mounted {
    pub hub: Hub,
    /// With the prefix.
    pub url: String,
    _data: tempfile::TempDir,
}

impl Mounted {
    pub async fn start(builder: HubBuilder) -> Self {
        let data = tempfile::tempdir().unwrap();
        let builder = builder.set("data_dir", data.path().display()).set("shutdown.spread", "0s");
        let hub = builder.build().await.unwrap();
        until(async || hub.is_ready()).await;
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/jobs", listener.local_addr().unwrap());
        let own = axum::routing::get(async || "the program's own");
        let app = axum::Router::new().route("/healthz", own).nest("/jobs", hub.router());
        tokio::spawn(axum::serve(listener, app).into_future());
        Self { hub, url, _data: data }
    }

    pub fn client(&self) -> Client {
        Client::new(&self.url).unwrap()
    }

    /// A feed that is known to stand.
    pub async fn subscribe(&self, subscription: Subscription) -> Feed {
        let mut feed = self.client().subscribe(subscription);
        let first = soon(feed.next()).await.unwrap();
        assert!(matches!(first, Update::Subscribed), "{first:?}");
        feed
    }

    pub async fn get(&self, path: &str) -> Value {
        reqwest::get(format!("{}{path}", self.url)).await.unwrap().json().await.unwrap()
    }

    pub async fn post(&self, path: &str) -> u16 {
        let request = reqwest::Client::new().post(format!("{}{path}", self.url));
        request.send().await.unwrap().status().as_u16()
    }
}
