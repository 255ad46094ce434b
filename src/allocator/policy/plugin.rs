//! A replaceable part of the allocator, chosen by name in a config or supplied from Rust.

use std::fmt;
use std::ops::Deref;

use crate::parameter::{Setting, choose};

/// A family of replaceable parts, such as the eviction policies.
pub trait Registry: Sync + 'static {
    /// The parts that a config can name.
    const BUILT_IN: &'static [&'static Self];

    /// The name of this part.
    fn registered_name(&self) -> &'static str;
}

/// The chosen part: `Plugin(&MyPolicy)`.
pub struct Plugin<T: ?Sized + 'static>(pub &'static T);

impl<T: Registry + ?Sized> Plugin<T> {
    /// The built-in part that is registered first.
    pub(in crate::allocator) fn first() -> Self {
        Self(T::BUILT_IN[0])
    }
}

impl<T: ?Sized> Clone for Plugin<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Plugin<T> {}

impl<T: ?Sized> Deref for Plugin<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

impl<T: Registry + ?Sized> PartialEq for Plugin<T> {
    fn eq(&self, other: &Self) -> bool {
        // Parts without fields have no address of their own; others may share a name.
        self.registered_name() == other.registered_name()
            && (size_of_val(self.0) == 0 || std::ptr::addr_eq(self.0, other.0))
    }
}

impl<T: Registry + ?Sized> fmt::Debug for Plugin<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.registered_name())
    }
}

impl<T: Registry + ?Sized> Setting for Plugin<T> {
    fn read(value: &toml::Value) -> Result<Self, String> {
        choose(value, &Self::choices()).map(|position| Self(T::BUILT_IN[position]))
    }

    fn show(&self) -> toml::Value {
        self.registered_name().into()
    }

    fn choices() -> Vec<&'static str> {
        T::BUILT_IN.iter().map(|part| part.registered_name()).collect()
    }
}
