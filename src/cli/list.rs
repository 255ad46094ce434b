//! `overspill list`.

use super::{Exit, Failure, print};
use crate::allocator::Params;
use crate::experiment::RunSettings;
use crate::generate::Recipe;
use crate::parameter::{Entry, Parameters, hint};
use crate::target::Target;

const WIDTH: usize = 100;

/// Show the targets, presets and policies, and every parameter with its default and meaning
#[derive(clap::Args)]
pub(super) struct Args {
    /// Show only the parameters whose name contains this, such as `eviction`
    filter: Option<String>,
    /// Print Markdown
    #[arg(long)]
    markdown: bool,
}

/// The parameters that are set in one kind of place.
struct Group {
    title: &'static str,
    remark: &'static str,
    rows: Vec<Row>,
}

struct Row {
    entry: Entry,
    /// The presets that change it, as `preset: value`.
    presets: Vec<String>,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let mut groups = Vec::from(groups());
    let mut overview = overview();
    if let Some(filter) = &args.filter {
        let keys: Vec<_> = groups.iter().flat_map(|group| &group.rows).map(|row| row.entry.key.clone()).collect();
        overview.retain(|(title, _)| title.to_lowercase().contains(filter));
        groups
            .iter_mut()
            .for_each(|group| group.rows.retain(|row| row.entry.key.contains(filter) || filter == "parameters"));
        groups.retain(|group| !group.rows.is_empty());
        if groups.is_empty() && overview.is_empty() {
            let advice = hint(filter, keys.iter().flat_map(|key| key.split('.')));
            return Err(Failure::input(format_args!("no parameter's name contains `{filter}`{advice}")));
        }
    }
    print(if args.markdown { markdown(&overview, &groups) } else { text(&overview, &groups) })?;
    Ok(Exit::Fine)
}

fn overview() -> Vec<(&'static str, Vec<&'static str>)> {
    let entries = Params::default().entries();
    let choices =
        |key| entries.iter().filter(|entry| entry.key == key).flat_map(|entry| entry.choices.clone()).collect();
    vec![
        ("Targets", Target::builtin_names().collect()),
        ("Presets", Params::PRESETS.to_vec()),
        ("Eviction policies", choices("eviction.policy")),
        ("Placement solvers", choices("placement.solver")),
    ]
}

fn groups() -> [Group; 3] {
    let alone = |entries: Vec<Entry>| entries.into_iter().map(|entry| Row { entry, presets: Vec::new() }).collect();
    let mut recipe = Vec::new();
    Recipe::default().list("generate", "", &mut recipe);
    let presets: Vec<_> =
        Params::PRESETS.iter().filter_map(|name| Some((name, Params::preset(name)?.entries()))).collect();
    let with_presets = |entry: Entry| {
        let changed = presets.iter().filter_map(|(name, entries)| {
            let own = entries.iter().find(|own| own.key == entry.key && own.value != entry.value)?;
            Some(format!("{name}: {}", own.value))
        });
        Row { presets: changed.collect(), entry }
    };
    [
        Group {
            title: "The run",
            remark: "Set at the top of a config.",
            rows: alone(RunSettings::default().entries()),
        },
        Group { title: "The generator", remark: "Set in a `[[corpus]]`, or at the top for all.", rows: alone(recipe) },
        Group {
            title: "The allocator",
            remark: "Set in a `[[variant]]`, or at the top for all. The defaults are those of the `greedy` preset.",
            rows: Params::default().entries().into_iter().map(with_presets).collect(),
        },
    ]
}

impl Row {
    fn meaning(&self, quote: &str) -> String {
        let listed = |label: &str, items: Vec<&str>| match items.is_empty() {
            true => String::new(),
            false => format!(" {label}: {quote}{}{quote}.", items.join(&format!("{quote}, {quote}"))),
        };
        let presets = listed("Other presets", self.presets.iter().map(String::as_str).collect());
        format!("{}{}{presets}", self.entry.meaning, listed("One of", self.entry.choices.clone()))
    }
}

fn text(overview: &[(&str, Vec<&str>)], groups: &[Group]) -> String {
    let mut lines: Vec<_> = overview.iter().map(|(title, names)| format!("{title}: {}", names.join(", "))).collect();
    for group in groups {
        lines.push(format!("\n{}. {}\n", group.title, group.remark));
        for row in &group.rows {
            lines.push(format!("  {} = {}", row.entry.key, row.entry.value));
            lines.extend(wrap(&row.meaning("")).iter().map(|line| format!("      {line}")));
        }
    }
    lines.join("\n").trim_start().to_string() + "\n"
}

fn wrap(text: &str) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in text.split_whitespace() {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDTH) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.into()),
        }
    }
    lines
}

fn markdown(overview: &[(&str, Vec<&str>)], groups: &[Group]) -> String {
    let origin =
        "`overspill list --markdown > docs/parameters.md` writes this page. [Configs](config.md) says how to set them.";
    let mut lines = vec![format!("# Parameters\n\n{origin}\n")];
    lines.extend(overview.iter().map(|(title, names)| format!("- {title}: `{}`", names.join("`, `"))));
    for Group { title, remark, rows } in groups {
        lines.push(format!("\n## {title}\n\n{remark}\n\n| Parameter | Default | Meaning |\n|---|---|---|"));
        let row = |row: &Row| {
            format!("| `{}` | `{}` | {} |", row.entry.key, row.entry.value, row.meaning("`").replace('|', "\\|"))
        };
        lines.extend(rows.iter().map(row));
    }
    lines.join("\n") + "\n"
}
