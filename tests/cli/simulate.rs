//! `ddg simulate`, and what the tests find in its data.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Row, Sandbox, number, project};

fn ids(rows: Vec<Row>, flag: &str) -> BTreeSet<String> {
    rows.into_iter().filter(|row| row[flag] == "true").map(|row| row["gene_id"].clone()).collect()
}

#[test]
fn the_papers_mixture_gives_all_900_markers_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.ok("simulate --model mixture -o mixture");
    sandbox.ok("select mixture -o out");
    let markers = ids(sandbox.table("mixture/truth.tsv"), "marker");
    assert_eq!((markers.len(), sandbox.table("mixture/cells.tsv").len()), (900, 9000));
    assert_eq!(ids(sandbox.table("out/ranked.tsv"), "selected"), markers);
}

#[test]
fn the_seed_alone_decides_the_bytes() {
    let sandbox = Sandbox::new();
    let files = |folder: &str, options: &str| {
        sandbox.ok(&format!("simulate --cells 200 --genes 300 --depth 200 -o {folder} {options}"));
        ["matrix.mtx.gz", "barcodes.tsv.gz", "truth.tsv"].map(|name| fs::read(sandbox.path(folder).join(name)).unwrap())
    };
    let first = files("a", "--threads 1");
    assert_eq!(first, files("b", "--threads 3"));
    assert!(first.iter().zip(files("c", "--seed 1")).all(|(one, other)| *one != other));
}

#[test]
fn the_written_counts_have_the_means_of_the_truth() {
    let sandbox = Sandbox::new();
    sandbox.ok("simulate --cells 1200 --genes 200 --depth 300 --depth-spread 0 -o run");
    sandbox.ok("select run -o out");
    assert_eq!(sandbox.json("out/summary.json")["median_umis"], 300.0);
    let truth = sandbox.table("run/truth.tsv");
    for row in sandbox.table("out/ranked.tsv") {
        let expected = 1200.0 * number(truth.iter().find(|gene| gene["gene_id"] == row["gene_id"]).unwrap(), "mean");
        assert!((number(&row, "total_umi") - expected).abs() <= 5.0 * expected.sqrt(), "{row:?}");
    }
}

#[test]
fn the_example_is_what_its_documented_command_writes() {
    let sandbox = Sandbox::new();
    sandbox.ok("simulate --cells 600 --genes 1500 --types 8 --depth 800 --depth-spread 0.3 -o small");
    assert_eq!(sandbox.ok("select small").0, sandbox.ok(&format!("select '{}'", project("examples/small"))).0);
}

#[test]
fn impossible_options_are_usage_errors() {
    let sandbox = Sandbox::new();
    let mixture = ["--model mixture --genes 5", "--model mixture --capture-prob 2"];
    for options in ["--cells 0", "--types 0", "--depth NaN", "--capture-prob 0.1"].iter().chain(&mixture) {
        assert_eq!(sandbox.run(&format!("simulate -o out {options}")).status.code(), Some(2), "{options}");
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn replaces_a_simulation_but_not_real_counts() {
    let (sandbox, command) = (Sandbox::new(), "simulate --cells 1 --genes 5 -o");
    sandbox.ok(&format!("{command} run"));
    assert!(sandbox.ok(&format!("{command} run")).1.contains("1 cell, 5 genes"));
    sandbox.write("real/matrix.mtx.gz", "precious");
    sandbox.refuses(&format!("{command} real"), &["matrix.mtx.gz", "not from `ddg simulate`"]);
    assert_eq!(sandbox.read("real/matrix.mtx.gz"), "precious");
}
