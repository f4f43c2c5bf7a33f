//! `ddg modules` on generated data.

use crate::rivals::labelled;
use crate::support::{Counts, Sandbox, number};

/// Four blocks of 30 genes, each high in the cells of one type, the first highest. The last gene is never seen.
fn blocks() -> Counts {
    let mut counts = Counts::random(121, 80, 1);
    for (cell, row) in counts.values.iter_mut().enumerate() {
        for (gene, count) in row[..120].iter_mut().enumerate() {
            *count = *count % 2 + if gene / 30 == cell % 4 { 40 - 10 * (gene / 30) as u32 } else { 0 };
        }
    }
    counts
}

#[test]
fn finds_planted_modules_and_their_cells() {
    let sandbox = Sandbox::new();
    let input = labelled(&sandbox, "in", &blocks(), |_| 0);
    sandbox.ok(&format!("modules {input} -o out"));
    let found: Vec<String> = sandbox.table("out/modules.tsv").iter().map(|row| row["module"].clone()).collect();
    assert_eq!(found, (0..120).map(|gene| (gene / 30 + 1).to_string()).chain(["NA".into()]).collect::<Vec<_>>());
    let spread = sandbox.table("out/spread.tsv");
    assert_eq!(spread.len(), 16);
    for row in &spread {
        let is_home = row["label"] == format!("t{}", number(row, "module") - 1.0);
        assert_eq!(
            (number(row, "fraction_umis") > 0.9, number(row, "fraction_detected") == 1.0),
            (is_home, is_home),
            "{row:?}"
        );
    }
    for label in ["t0", "t1", "t2", "t3"] {
        let parts = spread.iter().filter(|row| row["label"] == label).map(|row| number(row, "fraction_of_depth"));
        assert!((parts.sum::<f64>() - 1.0).abs() < 1e-12, "the modules hold all genes");
    }
    assert!(["genes", "cells", "labels"].iter().all(|plot| sandbox.path(&format!("out/plots/{plot}.svg")).exists()));
    assert_eq!(sandbox.ok("modules in --threads 3").0, sandbox.read("out/modules.tsv"));

    sandbox.write("out/plots/mine.svg", "");
    sandbox.ok("modules in -o out");
    assert!(!sandbox.path("out/plots/labels.svg").exists() && sandbox.path("out/plots/mine.svg").exists());
}

#[test]
fn clusters_only_the_included_genes_and_needs_enough_of_them() {
    let sandbox = Sandbox::new();
    sandbox.write_10x("in", &blocks());
    sandbox.write("half.txt", (60..120).map(|gene| format!("G{gene}\n")).collect::<String>());
    sandbox.ok("modules in --include half.txt -o out");
    assert_eq!(sandbox.json("out/summary.json")["module_sizes"], serde_json::json!([30, 30]));
    sandbox.refuses("modules in --include G1,G2", &["only 2 detected genes"]);
}

#[test]
fn refuses_a_resolution_that_leaves_every_gene_alone() {
    let sandbox = Sandbox::new();
    sandbox.write_10x("in", &Counts::random(1200, 40, 0));
    sandbox.refuses("modules in --resolution 1e6", &["modules, more than", "--resolution"]);
}

#[test]
fn refuses_more_genes_than_it_can_compare() {
    let (sandbox, mut counts) = (Sandbox::new(), Counts::random(100_001, 1, 0));
    counts.values[0].fill(2);
    sandbox.write_10x("in", &counts);
    sandbox.refuses("modules in", &["100001 detected genes", "--include"]);
}
