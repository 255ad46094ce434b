//! Named parameters. One declaration gives a field, its default, its bounds and its documentation.

use toml::Value;

/// One parameter, as `overspill list` shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The dotted name, such as `eviction.bias`.
    pub key: String,
    /// The current value.
    pub value: Value,
    /// What it does.
    pub meaning: String,
    /// The names it accepts, if it is a choice.
    pub choices: Vec<&'static str>,
}

/// Why a parameter could not be set.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SetError {
    /// No parameter has that name.
    #[error("unknown parameter")]
    UnknownKey,
    /// The parameter does not take that value.
    #[error("{0}")]
    BadValue(String),
}

/// The type of a single parameter.
pub trait Setting: Sized {
    /// Reads a value from a config; the error says what was expected.
    fn read(value: &Value) -> Result<Self, String>;
    /// The value as a config would give it.
    fn show(&self) -> Value;
    /// The accepted names, for a choice.
    fn choices() -> Vec<&'static str> {
        Vec::new()
    }
}

/// A parameter or a group of them, reached by dotted names.
pub trait Parameters {
    /// Sets the parameter at `key`, which is empty for a single parameter.
    fn set(&mut self, key: &str, value: &Value) -> Result<(), SetError>;
    /// Appends every parameter, with `key` as the prefix of its name.
    fn list(&self, key: &str, meaning: &str, entries: &mut Vec<Entry>);

    /// Every parameter with its current value, in declaration order.
    fn entries(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        self.list("", "", &mut entries);
        entries
    }
}

impl<T: Setting> Parameters for T {
    fn set(&mut self, key: &str, value: &Value) -> Result<(), SetError> {
        if !key.is_empty() {
            return Err(SetError::UnknownKey);
        }
        *self = T::read(value).map_err(SetError::BadValue)?;
        Ok(())
    }

    fn list(&self, key: &str, meaning: &str, entries: &mut Vec<Entry>) {
        entries.push(Entry {
            key: key.into(),
            value: self.show(),
            meaning: meaning.trim().into(),
            choices: T::choices(),
        });
    }
}

impl Setting for bool {
    fn read(value: &Value) -> Result<Self, String> {
        value.as_bool().ok_or_else(|| format!("expected true or false, found {value}"))
    }

    fn show(&self) -> Value {
        Value::Boolean(*self)
    }
}

impl Setting for u32 {
    fn read(value: &Value) -> Result<Self, String> {
        let number = value.as_integer().and_then(|number| number.try_into().ok());
        number.ok_or_else(|| format!("expected a whole number from 0 to {}, found {value}", u32::MAX))
    }

    fn show(&self) -> Value {
        Value::Integer((*self).into())
    }
}

impl Setting for f64 {
    fn read(value: &Value) -> Result<Self, String> {
        let number = value.as_float().or(value.as_integer().map(|number| number as f64));
        number.filter(|number| number.is_finite()).ok_or_else(|| format!("expected a finite number, found {value}"))
    }

    fn show(&self) -> Value {
        Value::Float(*self)
    }
}

impl Setting for String {
    fn read(value: &Value) -> Result<Self, String> {
        value.as_str().map(String::from).ok_or_else(|| format!("expected a string, found {value}"))
    }

    fn show(&self) -> Value {
        Value::String(self.clone())
    }
}

/// The known name that `given` most likely misspells.
pub(crate) fn closest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored =
        known.into_iter().map(|name| (strsim::jaro_winkler(&given.to_lowercase(), &name.to_lowercase()), name));
    scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// What ends a message about the unknown name `given`: a question that offers the closest, or nothing.
pub(crate) fn hint<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    closest(given, known).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}

/// The position of `value` among `names`, or a message that suggests the right one.
pub(crate) fn choose(value: &Value, names: &[&'static str]) -> Result<usize, String> {
    let given = value.as_str().unwrap_or_default();
    names.iter().position(|name| *name == given).ok_or_else(|| {
        let hint = closest(given, names.iter().copied()).map(|name| format!("; did you mean \"{name}\"?"));
        format!("{value} is not one of {}{}", names.join(", "), hint.unwrap_or_default())
    })
}

/// Declares a group of parameters: `name: Type = default, bounds;` with optional bounds.
macro_rules! parameters {
    ($(#[$meta:meta])* pub struct $name:ident {
        $($(#[doc = $doc:literal])+ $field:ident: $type:ty = $default:expr $(, $bounds:expr)?;)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $($(#[doc = $doc])+ pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $crate::parameter::Parameters for $name {
            fn set(&mut self, key: &str, value: &toml::Value) -> Result<(), $crate::parameter::SetError> {
                let (head, rest) = key.split_once('.').unwrap_or((key, ""));
                $(if head == stringify!($field) {
                    let mut changed = Clone::clone(&self.$field);
                    $crate::parameter::Parameters::set(&mut changed, rest, value)?;
                    $(if !($bounds).contains(&changed) {
                        let (low, high) = ($bounds).into_inner();
                        let message = format!("expected a value from {low} to {high}, found {value}");
                        return Err($crate::parameter::SetError::BadValue(message));
                    })?
                    self.$field = changed;
                    return Ok(());
                })*
                Err($crate::parameter::SetError::UnknownKey)
            }

            fn list(&self, key: &str, _: &str, entries: &mut Vec<$crate::parameter::Entry>) {
                let dot = if key.is_empty() { "" } else { "." };
                $(
                    let name = format!("{key}{dot}{}", stringify!($field));
                    $crate::parameter::Parameters::list(&self.$field, &name, concat!($($doc),+), entries);
                )*
            }
        }
    };
}
pub(crate) use parameters;

/// Declares an enum that a config selects by name: `Variant = "name",`.
macro_rules! choice {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$doc])* $variant,)+
        }

        impl $name {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The name that configs use.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl $crate::parameter::Setting for $name {
            fn read(value: &toml::Value) -> Result<Self, String> {
                $crate::parameter::choose(value, &[$($text),+]).map(|position| Self::ALL[position])
            }

            fn show(&self) -> toml::Value {
                self.name().into()
            }

            fn choices() -> Vec<&'static str> {
                vec![$($text),+]
            }
        }
    };
}
pub(crate) use choice;
