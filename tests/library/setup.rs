//! Mistakes in setting a worker up.

use std::time::Duration;

use trackside::{Bus, Manifest, SetupError, Worker};

#[test]
fn a_mistake_is_named_and_no_password_is_shown() {
    let bare = Worker::builder;
    let local = || bare().bus(Bus::in_process());
    let rabbit = || Bus::amqp("amqp://me:hunter2@127.0.0.1");
    for (builder, expected) in [
        (bare(), "worker"),
        (local().hub_url("http://127.0.0.1"), "worker"),
        (bare().hub_url("ftp://me:hunter2@127.0.0.1"), "hub"),
        (bare().redis("redis://me:hunter2@127.0.0.1:port"), "bus.redis"),
        (bare().redis("redis+sentinel://me:hunter2@127.0.0.1"), "bus.redis"),
        (bare().bus(Bus::amqp("http://me:hunter2@127.0.0.1")), "bus.amqp"),
        (bare().bus(rabbit()), "bus.signing_key"),
        (bare().bus(rabbit().signing_key("hunter2")), "bus.signing_key"),
        (bare().bus(Bus::in_process().channel("")), "bus.channel"),
        (local().database("mysql://me:hunter2@127.0.0.1"), "record.database"),
        (local().queue(0, 1 << 20), "queue"),
        (local().lease(Duration::ZERO), "lease"),
        (local().manifest(Manifest::new("")), "trainName"),
    ] {
        let shown = format!("{builder:?}");
        let error = builder.build().unwrap_err();
        assert!(matches!(&error, SetupError::Setting { key, .. } if key == expected), "{error}");
        assert!(!format!("{shown} {error} {error:?}").contains("hunter2"), "{error}");
    }
}
