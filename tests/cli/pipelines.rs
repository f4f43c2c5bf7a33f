//! What a pipeline relies on: earlier results survive failures, streams and signals behave, and the manuals are made.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::support::{Counts, Sandbox};

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                contents(&path).into_iter().chain([(path, Vec::new())]).collect()
            } else {
                vec![(path.clone(), std::fs::read(path).unwrap())]
            }
        })
        .collect()
}

fn with_results() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_10x("in", &Counts::random(3000, 40, 12));
    sandbox.ok("select in -o out");
    sandbox
}

#[test]
fn a_failed_run_leaves_earlier_results_as_they_were() {
    let sandbox = with_results();
    let before = contents(&sandbox.path("out"));
    sandbox.refuses("select in --include out/selected.txt -o out", &["selected.txt", "is an input"]);
    sandbox.write("in/matrix.mtx", "%%MatrixMarket matrix coordinate integer general\n3000 40 2\n1 1 1\n");
    sandbox.refuses("select in -o out", &["truncated"]);
    assert!(contents(&sandbox.path("out")) == before);
}

#[test]
fn a_rerun_leaves_no_table_of_another_layout() {
    let sandbox = with_results();
    sandbox.ok("select in --method ddg,ddg-depth -o out");
    assert!(!sandbox.path("out/ranked.tsv").exists() && sandbox.path("out/ddg-depth/ranked.tsv").exists());
    sandbox.write("out/ddg/notes.txt", "the user's own");
    sandbox.ok("select in --group-by input -o out");
    sandbox.ok("select in -o out");
    assert_eq!(
        ["ddg-depth", "in", "samples.tsv", "ddg/notes.txt"].map(|name| sandbox.path("out").join(name).exists()),
        [false, false, false, true]
    );
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let sandbox = with_results();
    for command in ["select in", "inspect in", "completions zsh", "man"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = sandbox.command(command).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((run.status.code(), String::from_utf8_lossy(&run.stderr).as_ref()), (Some(0), ""), "{command}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_device_is_an_error() {
    let sandbox = with_results();
    let run = sandbox.command("select in").stdout(std::fs::File::create("/dev/full").unwrap()).output().unwrap();
    assert!(run.status.code() == Some(1) && String::from_utf8_lossy(&run.stderr).contains("No space left"));
}

#[cfg(unix)]
#[test]
fn an_interrupted_write_leaves_nothing_behind() {
    use std::os::unix::process::ExitStatusExt;
    let sandbox = with_results();
    let before = contents(&sandbox.path("out"));
    let mut child = sandbox.command("simulate --cells 20000 --threads 1 -o out").spawn().unwrap();
    let is_writing =
        || std::fs::read_dir(sandbox.path("out")).unwrap().flatten().any(|entry| entry.path().join("new").exists());
    while !is_writing() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -TERM {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    assert!(contents(&sandbox.path("out")) == before);
}

#[test]
fn completions_and_man_pages_know_the_options() {
    let sandbox = Sandbox::new();
    assert!(sandbox.ok("completions bash").0.contains("--capture-prob"));
    sandbox.ok("man -o man");
    assert!(
        sandbox.read("man/ddg-tally.1").contains("\\-\\-shard") && sandbox.read("man/ddg.1").contains("ddg\\-select")
    );
}
