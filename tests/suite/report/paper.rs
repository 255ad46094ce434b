//! Tables and charts for a paper.

use std::collections::BTreeSet;
use std::fs::{read, read_to_string};

use tempfile::{TempDir, tempdir};

use super::{expect, stored};

const VARIANTS: [&str; 4] = ["base", "50%_off", "worse", "worst"];

fn run() -> TempDir {
    let run = tempdir().unwrap();
    let table =
        stored::functions(40, &VARIANTS, |function, variant| (function % 7) as f64 + [2.0, 1.0, 3.0, 4.0][variant]);
    stored::write(run.path(), &VARIANTS, &[("functions.csv", &table)]);
    run
}

#[test]
fn compare_prints_latex() {
    let printed = expect(0, run().path(), "compare . --format latex");
    assert!(printed.contains("\\begin{tabular}{lrrrlrrr}\n\\toprule\nvariant & ratio & 95\\% interval &"), "{printed}");
    assert!(printed.contains("\n50\\%\\_off & 0.7"), "{printed}");
    assert_eq!(printed.matches('%').count(), printed.matches("\\%").count());
    assert_eq!(printed.matches("\\begin{").count(), printed.matches("\\end{").count());
}

#[test]
fn plot_keeps_to_the_size_and_can_leave_out_titles() {
    let run = run();
    expect(0, run.path(), "plot . --size 3x1.5in --no-titles --out small");
    let pdf = read(run.path().join("small/ratios-216x108pt-untitled.pdf")).unwrap();
    let pdf = String::from_utf8_lossy(&pdf);
    assert!(pdf.starts_with("%PDF-") && pdf.contains("/MediaBox [0 0 216 108]") && pdf.contains("/FontFile2"));
    let svg = read_to_string(run.path().join("small/ratios-216x108pt-untitled.svg")).unwrap();
    assert!(svg.starts_with("<svg width=\"288\" height=\"144\"") && !svg.contains("against"), "{svg}");
    assert!(VARIANTS[1..].iter().all(|name| svg.contains(name)), "{svg}");
    assert!(expect(0, run.path(), "plot . --format svg").lines().all(|path| path.ends_with(".svg")));
    assert!(read_to_string(run.path().join("charts/ratios.svg")).unwrap().contains("Modelled cost against base"));
    assert!(expect(2, run.path(), "plot . --size 3x2").contains("such as 3.3x2.2in"));
}

#[test]
fn a_variant_keeps_its_colour_and_marker_in_every_chart() {
    let run = run();
    // Each marker's element and colour, but for the grey of the baseline.
    let markers = |flags: &str| -> Vec<BTreeSet<String>> {
        let paths = expect(0, run.path(), format!("plot . --format svg {flags}").trim());
        let marker = |line: &str| Some(format!("{} {}", line.split(' ').next()?, &line.split("fill=\"#").nth(1)?[..6]));
        let of_chart = |path: &str| {
            let svg = read_to_string(run.path().join(path)).unwrap();
            let shapes = svg.lines().filter(|line| line.starts_with("<circle") || line.starts_with("<polygon"));
            shapes.filter_map(marker).filter(|it| !it.ends_with("59636E")).collect()
        };
        paths.lines().filter(|path| !path.contains("breakdown")).map(of_chart).collect()
    };
    let mut all = BTreeSet::new();
    for variant in &VARIANTS[1..] {
        let charts = markers(&format!("--variant {variant}"));
        assert!(charts.len() >= 5 && charts.iter().all(|it| it.len() == 1 && *it == charts[0]), "{charts:?}");
        assert!(all.insert(charts[0].first().unwrap().clone()));
    }
    assert!(markers("").iter().all(|chart| *chart == all));
}
