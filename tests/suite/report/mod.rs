//! `compare`, `plot` and `explain`, driven as a user would.

mod compare;
mod explain;
mod stored;

use crate::binary::{expect, overspill};
