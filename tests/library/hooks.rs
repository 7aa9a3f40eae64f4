//! Hooks run in order, inside the run, and cannot harm it.

use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio::sync::Notify;
use trackside::{Event, Hook, HookResult, Retry};

use crate::support::{Tap, drop_at, hang, pluck, succeed};

#[derive(Clone, Default)]
struct Diary(Arc<Mutex<Vec<String>>>);

impl Diary {
    fn write(&self, line: impl Into<String>) {
        self.0.lock().unwrap().push(line.into());
    }

    fn read(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    fn hook(&self, name: &'static str) -> Writer {
        Writer(self.clone(), name)
    }
}

struct Writer(Diary, &'static str);

impl Writer {
    async fn note(&self, call: &str) -> HookResult {
        // A runner that did not await its hooks would now get ahead.
        tokio::task::yield_now().await;
        self.0.write(format!("{}{call}", self.1));
        match self.1 {
            "errs " => Err("no".into()),
            "panics " => panic!("no"),
            _ => Ok(()),
        }
    }
}

impl Hook for Writer {
    async fn on_started(&self, _: &Event) -> HookResult {
        self.note("started").await
    }

    async fn on_retrying(&self, _: &Event) -> HookResult {
        self.note("retrying").await
    }

    async fn on_completed(&self, _: &Event) -> HookResult {
        self.note("completed").await
    }

    async fn on_failed(&self, _: &Event) -> HookResult {
        self.note("failed").await
    }

    async fn on_cancelled(&self, _: &Event) -> HookResult {
        self.note("cancelled").await
    }

    async fn on_junction(&self, event: &Event) -> HookResult {
        self.note(&format!("{:?}", event.junction().unwrap().state())).await
    }
}

#[tokio::test]
async fn global_hooks_run_before_a_train_s_own_and_all_before_the_run_goes_on() {
    let diary = &Diary::default();
    let (_tap, worker) = Tap::worker_with(|it| {
        let it = it.train_hook("Job", diary.hook("own ")).hook(diary.hook("a "));
        it.train_hook("Other", diary.hook("other ")).hook(diary.hook("b "))
    })
    .await;
    let job = worker.run("Job", |_| async {
        diary.write("job");
        Ok(())
    });
    job.await.unwrap();
    assert_eq!(
        diary.read(),
        [
            "a started",
            "b started",
            "own started",
            "job",
            "a completed",
            "b completed",
            "own completed"
        ]
    );
}

#[tokio::test]
async fn each_event_calls_its_own_method() {
    let diary = Diary::default();
    let (_tap, worker) = Tap::worker_with(|it| it.hook(diary.hook(""))).await;
    let retry = Retry::times(1).after(std::time::Duration::ZERO);
    let job = worker.train("Job").run_with_retry(retry, |run| async move {
        if run.attempt() == 1 {
            run.junction("Step", succeed()).await?;
        }
        Err::<(), _>("no".into())
    });
    job.await.unwrap_err();
    assert_eq!(
        diary.read(),
        ["started", "InProgress", "Completed", "retrying", "started", "failed"]
    );
    worker.train("Job").start().await.unwrap().cancel().await;
    assert_eq!(diary.read(), ["started", "cancelled"]);
}

#[tokio::test]
async fn a_hook_s_error_or_panic_harms_neither_the_run_nor_later_hooks() {
    let diary = Diary::default();
    let (mut tap, worker) = Tap::worker_with(|it| {
        it.hook(diary.hook("errs ")).hook(diary.hook("panics ")).hook(diary.hook(""))
    })
    .await;
    assert_eq!(worker.run("Job", |_| async { Ok(7) }).await.unwrap(), 7);
    assert_eq!(
        diary.read(),
        [
            "errs started",
            "panics started",
            "started",
            "errs completed",
            "panics completed",
            "completed"
        ]
    );
    assert_eq!(pluck(&tap.sent_by(worker).await, "eventType"), json!(["Started", "Completed"]));
}

#[tokio::test]
async fn the_hooks_of_a_dropped_run_have_run_by_the_end_of_shutdown() {
    let (diary, inside) = (Diary::default(), Notify::new());
    let (_tap, worker) = Tap::worker_with(|it| it.hook(diary.hook(""))).await;
    drop_at(&inside, worker.run("Job", |_| hang(&inside))).await;
    worker.shutdown().await;
    assert_eq!(diary.read(), ["started", "failed"]);
}

#[tokio::test]
async fn dropping_a_run_during_its_outcome_s_hooks_changes_nothing() {
    #[derive(Clone, Default)]
    struct Gate(Arc<(Notify, Notify)>);

    impl Hook for Gate {
        async fn on_completed(&self, _: &Event) -> HookResult {
            self.0.0.notify_one();
            self.0.1.notified().await;
            Ok(())
        }
    }

    let (diary, gate) = (Diary::default(), Gate::default());
    let (mut tap, worker) = Tap::worker_with(|it| it.hook(gate.clone()).hook(diary.hook(""))).await;
    let (reached, release) = &*gate.0;
    drop_at(reached, worker.run("Job", |_| succeed())).await;
    release.notify_one();
    assert_eq!(pluck(&tap.sent_by(worker).await, "eventType"), json!(["Started", "Completed"]));
    assert_eq!(diary.read(), ["started", "completed"]);
}
