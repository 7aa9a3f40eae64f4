//! Following a hub from another Rust program.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use trackside::{Client, ClientError, EventType, Feed, Hub, Subscription, Update, Worker};

use crate::support::{Mounted, next_event, soon, succeed};

async fn hub_and_worker() -> (Mounted, Worker) {
    let mounted = Mounted::start(Hub::builder()).await;
    let worker = Worker::builder().hub(&mounted.hub).build().unwrap();
    (mounted, worker)
}

async fn complete(worker: &Worker, id: &str) {
    worker.train("Job").id(id).run(|_| succeed()).await.unwrap();
}

/// A client whose connection passes through a relay, and the signal that cuts it.
async fn through_relay(mounted: &Mounted) -> (Client, Arc<Notify>) {
    let (relay, cut) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(Notify::new()));
    let client = Client::new(format!("http://{}/jobs/", relay.local_addr().unwrap())).unwrap();
    let (hub, signal) = (mounted.url.split('/').nth(2).unwrap().to_owned(), cut.clone());
    tokio::spawn(async move {
        loop {
            let mut near = relay.accept().await.unwrap().0;
            let mut far = TcpStream::connect(&hub).await.unwrap();
            tokio::select! {
                _ = tokio::io::copy_bidirectional(&mut near, &mut far) => {}
                () = signal.notified() => {}
            }
        }
    });
    (client, cut)
}

async fn disconnect(feed: &mut Feed, cut: &Notify) {
    cut.notify_one();
    assert!(matches!(soon(feed.next()).await.unwrap(), Update::Disconnected { .. }));
}

#[tokio::test]
async fn an_outcome_is_found_whether_it_is_past_or_still_to_come() {
    let (mounted, worker) = hub_and_worker().await;
    let (client, id) = (mounted.client(), "acme/order 1&2");
    let run = worker.train("Job").id(id).start().await.unwrap();
    let mut feed = mounted.subscribe(Subscription::new().run(id)).await;
    assert!(matches!(soon(feed.next()).await.unwrap(), Update::Event { is_snapshot: true, .. }));
    let (during, ()) = tokio::join!(soon(client.outcome(id)), run.complete(&[1]));
    for outcome in
        [during.unwrap(), next_event(&mut feed).await, soon(client.outcome(id)).await.unwrap()]
    {
        assert_eq!(
            (outcome.event_type(), outcome.output_json()),
            (EventType::Completed, Some("[1]"))
        );
    }
}

#[tokio::test]
async fn all_of_a_subscription_s_filters_apply() {
    let (mounted, worker) = hub_and_worker().await;
    let wanted = Subscription::new().train("A").train("B").tag("tenant", "a:b");
    let mut feed =
        mounted.subscribe(wanted.event_type(EventType::Completed).without_output()).await;
    for (train, tenant) in [("C", "a:b"), ("A", "other"), ("B", "a:b")] {
        worker.train(train).tag("tenant", tenant).run(|_| async { Ok(1) }).await.unwrap();
    }
    let event = next_event(&mut feed).await;
    assert_eq!((event.train_name(), event.tag("tenant")), ("B", Some("a:b")));
    assert_eq!((event.event_type(), event.output_json()), (EventType::Completed, None));
}

#[tokio::test]
async fn the_record_feed_resumes_after_a_lost_connection_and_from_a_saved_cursor() {
    let (mounted, worker) = hub_and_worker().await;
    let (client, cut) = through_relay(&mounted).await;
    let outcomes = Subscription::new().event_type(EventType::Completed);
    let mut feed = client.subscribe(outcomes.clone().after("start"));
    complete(&worker, "before").await;
    assert_eq!(next_event(&mut feed).await.external_id(), "before");
    let saved = feed.cursor().unwrap().to_owned();

    disconnect(&mut feed, &cut).await;
    complete(&worker, "meanwhile").await;
    for feed in [&mut feed, &mut mounted.client().subscribe(outcomes.after(saved))] {
        assert_eq!(next_event(feed).await.external_id(), "meanwhile");
    }
}

#[tokio::test]
async fn a_run_s_state_is_not_repeated_after_a_lost_connection() {
    let (mounted, worker) = hub_and_worker().await;
    let (client, cut) = through_relay(&mounted).await;
    let run = worker.train("Job").id("a").start().await.unwrap();
    let mut feed = client.subscribe(Subscription::new().run("a"));
    assert_eq!(next_event(&mut feed).await.event_type(), EventType::Started);

    disconnect(&mut feed, &cut).await;
    run.progress(1, 2);
    assert_eq!(next_event(&mut feed).await.progress().unwrap().total(), Some(2.0));
}

#[tokio::test]
async fn another_record_s_cursor_gives_a_reset_and_nonsense_an_error() {
    let (mounted, _worker) = hub_and_worker().await;
    let mut feed = mounted.subscribe(Subscription::new().after("9-00000000abcd")).await;
    assert!(matches!(soon(feed.next()).await.unwrap(), Update::Reset));
    let refused = soon(mounted.client().subscribe(Subscription::new().after("x")).next()).await;
    assert!(matches!(refused, Err(ClientError::Refused { status: 400, .. })), "{refused:?}");
}

#[tokio::test]
async fn a_token_is_asked_for_again_and_a_refusal_does_not_show_it() {
    const KEY: &str = "a-key-of-sixteen-bytes";
    let settings = tempfile::NamedTempFile::new().unwrap();
    let text = format!("[[auth.api_keys]]\nname = 'test'\nkey = '{KEY}'\nscope = 'admin'");
    std::fs::write(&settings, text).unwrap();
    let mounted = Mounted::start(Hub::builder().config_file(settings.path())).await;
    let worker = Worker::builder().client(mounted.client().token(KEY)).build().unwrap();
    complete(&worker, "a").await;

    let asked = AtomicUsize::new(0);
    let client = mounted.client().token_from(move || {
        let token = if asked.fetch_add(1, Relaxed) == 0 { "worn-out" } else { KEY };
        std::future::ready(Ok(token.into()))
    });
    let refusal = soon(client.outcome("a")).await.unwrap_err();
    assert!(matches!(refusal, ClientError::Refused { status: 401, .. }), "{refusal:?}");
    assert!(!format!("{refusal:?} {client:?}").contains("worn-out"));
    assert_eq!(soon(client.outcome("a")).await.unwrap().event_type(), EventType::Completed);
}

#[tokio::test]
async fn a_feed_renews_its_token_without_a_new_connection() {
    const SECRET: &str = "a secret of at least thirty-two bytes";
    let expiring_in = |seconds| {
        let exp = jsonwebtoken::get_current_timestamp() + seconds;
        let claims = serde_json::json!({ "scope": "subscribe", "exp": exp });
        let key = jsonwebtoken::EncodingKey::from_secret(SECRET.as_bytes());
        jsonwebtoken::encode(&Default::default(), &claims, &key.unwrap()).unwrap()
    };
    let mounted = Mounted::start(Hub::builder().set("auth.secret", SECRET)).await;
    let worker = Worker::builder().hub(&mounted.hub).build().unwrap();
    let (first, asked) = (expiring_in(5), AtomicUsize::new(0));
    let mut clock = mounted.client().token(&first).subscribe(Subscription::new());
    let renewing = mounted.client().token_from(move || {
        let is_first = asked.fetch_add(1, Relaxed) == 0;
        std::future::ready(Ok(if is_first { first.clone() } else { expiring_in(600) }))
    });
    let mut feed = renewing.subscribe(Subscription::new());
    assert!(matches!(soon(feed.next()).await.unwrap(), Update::Subscribed));

    let after_expiry = async {
        while !matches!(clock.next().await.unwrap(), Update::Disconnected { .. }) {}
        complete(&worker, "later").await;
    };
    let (update, ()) = soon(async { tokio::join!(feed.next(), after_expiry) }).await;
    assert!(matches!(update, Ok(Update::Event { .. })), "{update:?}");
}

#[tokio::test]
async fn a_hub_that_has_stopped_refuses_events_at_once() {
    let (mounted, _worker) = hub_and_worker().await;
    mounted.hub.shutdown().await;
    let event = r#"{"eventType":"Started","externalId":"a","trainName":"Job"}"#;
    let post = reqwest::Client::new().post(format!("{}/v1/events", mounted.url)).body(event);
    assert_eq!(soon(post.send()).await.unwrap().status(), 503);
}

#[tokio::test]
async fn a_feed_whose_every_wait_is_cancelled_still_connects_and_loses_nothing() {
    let (mounted, worker) = hub_and_worker().await;
    complete(&worker, "a").await;
    let mut feed = mounted.client().subscribe(Subscription::new().after("start"));
    let mut types = Vec::new();
    soon(async {
        while types.len() < 2 {
            match futures_util::FutureExt::now_or_never(feed.next()) {
                Some(Ok(Update::Event { event, .. })) => types.push(event.event_type()),
                _ => tokio::task::yield_now().await,
            }
        }
    })
    .await;
    assert_eq!(types, [EventType::Started, EventType::Completed]);
}
