//! The page of `overspill explain`.

use std::fs::write;
use std::path::PathBuf;

use serde_json::json;
use tempfile::{TempDir, tempdir};

use super::{FUNCTION, VARIANT, probe, run, shell};

/// The page of a generated function of `size` instructions.
fn generated(size: usize, shape: &str, flags: &str) -> (TempDir, PathBuf) {
    let folder = tempdir().unwrap();
    let recipe = format!("--set shape={shape} --set size={size} --set functions=1 --set pressure=20");
    shell(
        folder.path(),
        &format!("overspill generate {recipe} -o f.mir && overspill explain f.mir {flags} -o page.html"),
    );
    let page = folder.path().join("page.html");
    (folder, page)
}

#[test]
fn a_regression_s_command_opens_a_page_that_follows_values() {
    let (_folder, report) = run();
    let (command, elsewhere) = (probe(&report, 1280, "return one('#functions td button').title;"), tempdir().unwrap());
    let page = elsewhere.path().join(shell(elsewhere.path(), command.as_str().unwrap()).trim_end());
    let found = probe(
        &page,
        1280,
        "const listed = () => all('ol.log > li');
         const marked = (selector) => all(selector).filter(isMarked).map((it) => (it.title || it.textContent).split('#')[0]);
         const before = listed().length;
         all('.line var').find((it) => it.textContent === '%d').click();
         const following = {
           name: one('#following').textContent, blocks: all('#cfg .holds').length,
           marks: ['.rows i', '.line var', '.log var'].map((selector) => [...new Set(marked(selector))]),
           filtered: listed().length < before && listed().every((it) => it.textContent.includes('%d')),
         };
         one('#stop').click();
         const shade = (block) => one(`#n${block} rect`).getAttribute('fill').split(' ')[2];
         return {
           title: one('h1').textContent, following, restored: listed().length === before,
           loopIsDarker: parseInt(shade(1)) < parseInt(shade(0)),
           present: ['.spill', '.reload', '.network rect', '.log .chosen', '#parting var'].filter(one).length,
           broken: all('a[href]').map((it) => it.getAttribute('href')).filter((it) => !one(it)),
         };",
    );
    let expected = json!({
        "title": format!("{FUNCTION} under {VARIANT} against control"),
        "following": { "name": "Following %d", "blocks": 5, "marks": [["%d"], ["%d"], ["%d"]], "filtered": true },
        "restored": true, "loopIsDarker": true, "present": 5, "broken": [],
    });
    assert_eq!(found, expected);
}

#[test]
fn code_and_labels_are_whole_at_any_width() {
    let (_folder, page) = generated(400, "mix", "--against greedy");
    for width in [1280, 500] {
        let found = probe(
            &page,
            width,
            "if (!one('#show-lanes').checked) one('#show-lanes').click();
             const labelled = all('.rows i').filter((it) => it.textContent);
             return {
               cutLines: all('.line').filter((it) => !showsAllText(it)).length,
               cutLabels: labelled.filter((it) => !showsAllText(it) || it.textContent !== it.title).length,
               someWrap: all('.line').some((it) => it.offsetHeight > 30), someLabels: labelled.length > 20,
               fits: document.documentElement.scrollWidth <= innerWidth,
             };",
        );
        assert_eq!(
            found,
            json!({ "cutLines": 0, "cutLabels": 0, "someWrap": true, "someLabels": true, "fits": true }),
            "{width}"
        );
    }
}

/// The time of a load or a click follows the number of elements, which is what this bounds.
#[test]
fn a_huge_function_is_drawn_only_near_the_window() {
    for shape in ["mix", "straight"] {
        let (_folder, page) = generated(20_000, shape, "--preset greedy");
        let found = probe(
            &page,
            1280,
            "const elements = [all('*').length];
             const last = passages.flatMap((it) => it.sides[0][0]).flatMap((it) => it[1]).findLast(Number.isInteger);
             enter('#value', valueNames[last]);
             one('nav form').requestSubmit();
             press('p');
             const reached = document.activeElement.dataset.v == last && isInView(document.activeElement);
             elements.push(all('*').length);
             press('Escape');
             all('.pager button').find((it) => it.textContent === 'Later').click();
             return { few: elements.every((it) => it < 20000), reached, later: one('ol.log > li').value, far: scrollY > 5000 };",
        );
        assert_eq!(found, json!({ "few": true, "reached": true, "later": 301, "far": true }), "{shape}");
    }
}

#[test]
fn a_value_is_followed_by_keyboard_from_where_one_is() {
    let (_folder, page) = generated(600, "mix", "--preset greedy");
    let found = probe(
        &page,
        1280,
        "const lines = (name) => [...new Set(all('.line var').filter((it) => it.textContent === name).map((it) => it.closest('.line')))];
         const span = (name) => lines(name).length > 3 && lines(name).at(-2).getBoundingClientRect().top - lines(name)[0].getBoundingClientRect().top;
         const name = [...new Set(texts('.line var'))].find((it) => span(it) > 2 * innerHeight);
         const [mine, at] = [lines(name), () => lines(name).indexOf(document.activeElement.closest('.line'))];
         [...mine[1].querySelectorAll('var')].find((it) => it.textContent === name).focus();
         press('Enter');
         const found = { following: one('#following').textContent === `Following ${name}`, steps: [] };
         for (const key of 'nnp') found.steps.push((press(key), at()));
         mine[0].scrollIntoView({ block: 'center' });
         press('n');
         mine.at(-1).scrollIntoView({ block: 'center' });
         const first = mine.findIndex((it) => it.getBoundingClientRect().bottom > one('.heads').getBoundingClientRect().bottom);
         one('#next').click();
         found.afterScrolling = first > 1 && at() === first;
         press('/');
         found.field = document.activeElement.id;
         press('Escape');
         return { ...found, stopped: !one('.following') };",
    );
    assert_eq!(
        found,
        json!({ "following": true, "steps": [2, 3, 2], "afterScrolling": true, "field": "value", "stopped": true })
    );
}

#[test]
fn a_filtered_page_and_a_gain_in_other_prices_say_so() {
    let (folder, page) = generated(300, "mix", "--preset size");
    let gains = "const gains = logs[0].decisions.map((it) => it[1]).filter((it) => it.join().includes(' pass '));";
    let script = format!(
        "{gains} return [!one('#filtered'), gains.every((it) => it.join().includes('own prices')), gains[0][1][1]];"
    );
    let found = probe(&page, 1280, &script);
    assert_eq!((&found[0], &found[1]), (&json!(true), &json!(true)));
    let value = found[2].as_str().unwrap();
    shell(folder.path(), &format!("overspill explain f.mir --preset size --value {value} -o page.html"));
    let notice = probe(&page, 1280, "return isInView(one('#filtered')) && one('#filtered').textContent;");
    assert!(notice.as_str().unwrap().ends_with(&format!("only those that involve {value}.")), "{notice}");
}

#[test]
fn the_first_difference_comes_with_the_step_that_explains_it() {
    let (_folder, page) = generated(300, "mix", "--preset greedy --set eviction.guard=0 --against greedy");
    let found = probe(
        &page,
        1280,
        "const [refused, evicted] = all('#parting > div').map((it) => it.innerText);
         all('#parting a')[0].click();
         return [/finds nothing to evict[^]*held by[^]*step/.test(refused), /evicts[^]*held by/.test(evicted), all('#d0 .parting').length];",
    );
    assert_eq!(found, json!([true, true, 2]));
}

const BRANCHY: &str = "extern long work(long, long); extern char table[];
long f(long *p, long n) {
    long sum = 0;
    for (long i = 0; i < n; i++) {
        if (p[i] > 7 && p[i] != n) sum += work(0x123456789ab, (long)table);
        else if (p[i] < -9 || sum == n) return work(sum, 0x123456789ab);
        switch (p[i] & 7) { case 1: sum ^= work(i, 0x7654321fedc); break; case 2: continue; case 5: sum *= 0x7654321fedc; }
    }
    return sum;
}";

#[test]
fn llvm_s_branches_name_the_right_blocks_and_its_rebuilds_are_marked() {
    let folder = tempdir().unwrap();
    write(folder.path().join("f.c"), BRANCHY).unwrap();
    shell(
        folder.path(),
        "overspill import f.c -o mir -- -O2 && overspill explain mir/f.mir --against llvm -o page.html",
    );
    let found = probe(
        &folder.path().join("page.html"),
        1280,
        "const blocks = all('.passage:has(h4)').map((it) => ({
           successors: [...it.querySelectorAll('h4 a')].slice(1).map((link) => link.textContent),
           targets: it.querySelectorAll('.rows')[1].textContent.match(/bb\\.\\d+/g) ?? [],
         }));
         const counted = all('#overview tr').find((it) => it.cells[0].textContent === 'count: remats').cells[2].textContent;
         const rebuilt = all('.sides > :nth-child(2) .line.remat').map((it) => it.textContent);
         return {
           renumbered: texts('h4 a:first-child').some((it, at) => it.split('.')[1] != at),
           targets: blocks.flatMap((it) => it.targets).length > 8,
           strays: blocks.flatMap((it) => it.targets.filter((target) => !it.successors.includes(target))),
           rebuilt: counted > 0 && rebuilt.length >= counted && rebuilt.every((it) => /MOV\\d+r[i0]|LEA/.test(it)),
         };",
    );
    assert_eq!(found, json!({ "renumbered": true, "targets": true, "strays": [], "rebuilt": true }));
}
