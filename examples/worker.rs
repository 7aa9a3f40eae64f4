//! A worker that counts the lines of a folder's files, and reports to a hub.
//!
//! Start `trackside serve` and open its dashboard. Then: `cargo run --example worker -- src`

use trackside::{BoxError, Failure, Run, Worker};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let folder = std::env::args().nth(1).unwrap_or(".".into());
    let hub = std::env::var("TRACKSIDE_HUB").unwrap_or("http://127.0.0.1:7400".into());
    let worker = Worker::builder().hub_url(hub).build()?;

    let planned = worker.train("CountLines").tag("team", "docs").input(&folder);
    let lines = planned.run(|run| count_lines(run, &folder)).await;

    // Before `?`, so that a failure is reported too.
    if worker.shutdown().await.unsent > 0 {
        eprintln!("The hub did not get all the events. Is `trackside serve` running?");
    }
    println!("{} lines", lines?);
    Ok(())
}

async fn count_lines(run: Run, folder: &str) -> Result<usize, Failure> {
    let files = run.junction("List", files_in(folder)).await?;
    let count = async {
        let mut lines = 0;
        for (done, file) in (1..).zip(&files) {
            run.check_cancelled()?;
            lines += tokio::fs::read(file).await?.iter().filter(|&&byte| byte == b'\n').count();
            run.progress(done, files.len() as u64);
        }
        Ok::<_, Failure>(lines)
    };
    run.junction("Count", count).await
}

async fn files_in(folder: &str) -> std::io::Result<Vec<std::path::PathBuf>> {
    let (mut entries, mut files) = (tokio::fs::read_dir(folder).await?, Vec::new());
    while let Some(entry) = entries.next_entry().await? {
        if entry.file_type().await?.is_file() {
            files.push(entry.path());
        }
    }
    Ok(files)
}
