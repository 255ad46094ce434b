//! `report.html`.

use serde_json::json;

use super::{FUNCTION, VARIANT, probe, run};

#[test]
fn the_report_shows_names_as_text_and_sorts() {
    let (_folder, report) = run();
    let found = probe(
        &report,
        1280,
        "const table = one('#tables table');
         const column = (index) => [...table.tBodies[0].rows].map((row) => row.cells[index].textContent);
         const sorted = (index) => (table.querySelectorAll('th button')[index].click(), column(index));
         return {
           title: document.title, first: one('main section').id, verdict: one('#verdict p').textContent,
           labels: texts('[data-chart=ratios] text'), drawn: all('figure svg').every((it) => it.getBBox().width > 0),
           worst: one('#functions td').textContent, up: sorted(1).map(Number), down: sorted(1).map(Number),
         };",
    );
    assert!(found["title"].as_str().unwrap().starts_with("</title><i>Ünï & co: "));
    assert_eq!(
        (&found["first"], &found["drawn"], &found["worst"]),
        (&json!("verdict"), &json!(true), &json!(FUNCTION))
    );
    assert!(found["verdict"].as_str().unwrap().starts_with(VARIANT));
    assert!(found["labels"].as_array().unwrap().contains(&json!(VARIANT)));
    assert!(found["up"][0].as_f64() < found["up"][2].as_f64());
    assert_eq!(found["down"], json!([found["up"][2], found["up"][1], found["up"][0]]));
}

#[test]
fn the_table_of_functions_keeps_every_variant_and_filters_sorts_and_copies() {
    let (_folder, report) = run();
    let found = probe(
        &report,
        500,
        "const column = (index) => texts(`#functions tbody td:nth-child(${index})`);
         const isOrdered = (numbers, sign) => numbers.every((it, at) => !at || sign * (it - numbers[at - 1]) >= 0);
         const found = { variants: [...new Set(column(3))].sort(), worstFirst: isOrdered(column(7), -1) };
         all('#functions th button')[4].click();
         found.sorted = isOrdered(column(5), 1) && !isOrdered(column(5), -1);
         enter('[name=variant]', '2');
         enter('[name=text]', 'TWIN GRÖ');
         found.filtered = [column(1), column(3), one('#shown').textContent];
         Object.defineProperty(navigator, 'clipboard', { value: { writeText: async (it) => (found.copied = it) } });
         one('#functions td button').click();
         await null;
         found.copied = found.copied === one('.command').textContent && found.copied.includes(`--variant 'middle again'`);
         enter('[name=direction]', '-1');
         return { ...found, better: column(1), fits: document.documentElement.scrollWidth <= innerWidth };",
    );
    let expected = json!({
        "variants": [VARIANT, "middle", "middle again"], "worstFirst": true, "sorted": true,
        "filtered": [[FUNCTION], ["middle again"], "1 of 1 rows."], "copied": true, "better": [], "fits": true,
    });
    assert_eq!(found, expected);
}
