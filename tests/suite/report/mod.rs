//! `compare`, `plot` and `explain`, driven as a user would.

mod compare;
mod explain;
mod measures;
mod paper;
mod stored;

use crate::binary::{expect, overspill};
