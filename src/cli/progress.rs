//! A progress bar on standard error, drawn only where that is a terminal.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::notice;
use crate::experiment::Observer;

pub(super) struct Progress(ProgressBar);

impl Default for Progress {
    fn default() -> Self {
        let style = ProgressStyle::with_template("{bar:40} {percent:>3}%  {elapsed} so far, about {eta} left");
        let bar = ProgressBar::hidden().with_style(style.expect("the template is valid"));
        Self(bar.with_finish(ProgressFinish::AndClear))
    }
}

impl Observer for Progress {
    fn notice(&self, message: &str) {
        self.0.suspend(|| notice(format_args!("note: {message}")));
    }

    fn start(&self, total: u64, done: u64) {
        self.0.reset();
        self.0.set_length(total);
        self.0.set_position(done);
        self.0.reset_eta();
        self.0.set_draw_target(ProgressDrawTarget::stderr());
    }

    fn advance(&self, units: u64) {
        self.0.inc(units);
    }

    fn end(&self) {
        self.0.finish_and_clear();
    }
}
