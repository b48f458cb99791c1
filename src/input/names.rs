//! Which of a file's keys are fields that someone asked for. Each key is worked out once, then remembered.

use foldhash::HashMap;

use super::scan::is_same;
use crate::text::loose;

/// Rows with ever new keys, such as ids, must not grow the tables without end.
const MOST_KEYS: usize = 20_000;
const MOST_DISCOVERED: usize = 2_000;
const DEEPEST_DISCOVERED: usize = 3;

/// A field that was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field(pub usize);

/// The fields to extract from each row, as dotted paths.
#[derive(Clone, Debug, Default)]
pub struct Fields {
    names: Vec<String>,
    loose: Vec<String>,
    /// Every field that turns up is added.
    open: bool,
}

impl Fields {
    pub fn everything() -> Self {
        Self { open: true, ..Self::default() }
    }

    pub fn want(&mut self, name: &str) -> Field {
        Field(self.names.iter().position(|own| own == name).unwrap_or_else(|| {
            self.names.push(name.to_owned());
            self.loose.push(loose(name));
            self.names.len() - 1
        }))
    }

    pub fn name(&self, field: Field) -> &str {
        &self.names[field.0]
    }

    pub fn all(&self) -> impl ExactSizeIterator<Item = Field> + use<> {
        (0..self.names.len()).map(Field)
    }

    /// How many of the wanted fields are among `names`. A header, a sheet or a separator is chosen by this.
    pub fn found_among<'a>(&self, names: impl Iterator<Item = &'a [u8]>) -> usize {
        let names: Vec<_> =
            names.filter(|name| name.len() < 200).map(|name| loose(&String::from_utf8_lossy(name))).collect();
        self.loose.iter().filter(|wanted| !self.open && names.contains(wanted)).count()
    }
}

/// A key at some depth of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(usize);

impl Key {
    pub const ROOT: Key = Key(0);
    const IGNORED: Key = Key(1);
}

struct Node {
    parent: Key,
    name: Box<[u8]>,
    path: String,
    depth: usize,
    /// The fields that it fills, and whether each is spelt exactly so.
    fills: Vec<(Field, bool)>,
    leads_on: bool,
    children: HashMap<Box<[u8]>, Key>,
    /// What came first inside it, and next after it, in the last row. Rows mostly repeat their keys' order.
    first: Key,
    next: Key,
}

impl Node {
    fn new(parent: Key, name: &[u8], path: String, depth: usize) -> Self {
        let (first, next) = (Key::IGNORED, Key::IGNORED);
        Self {
            parent,
            name: name.into(),
            path,
            depth,
            fills: Vec::new(),
            leads_on: false,
            children: HashMap::default(),
            first,
            next,
        }
    }
}

/// The one field that a key fills, and whether it is spelt exactly so. Most wanted keys have one.
pub type Sole = Option<(Field, bool)>;

pub struct Names {
    pub fields: Fields,
    nodes: Vec<Node>,
}

impl Names {
    pub fn new(fields: Fields) -> Self {
        let blank = || Node::new(Key::IGNORED, b"", String::new(), 0);
        Self { fields, nodes: vec![Node { leads_on: true, ..blank() }, blank()] }
    }

    pub fn is_open(&self) -> bool {
        self.fields.open
    }

    #[inline]
    pub fn fills(&self, key: Key) -> &[(Field, bool)] {
        &self.nodes[key.0].fills
    }

    #[inline(always)]
    pub fn sole(&self, key: Key) -> Sole {
        if let [only] = *self.fills(key) { Some(only) } else { None }
    }

    /// Whether a wanted field lies inside it.
    #[inline]
    pub fn leads_on(&self, key: Key) -> bool {
        self.nodes[key.0].leads_on
    }

    /// Whether it is one of evalgate's own fields, such as `_file`.
    pub fn is_reserved(&self, key: Key) -> bool {
        self.nodes[key.0].name.starts_with(b"_")
    }

    pub fn is_wanted(&self, key: Key) -> bool {
        self.leads_on(key) || !self.fills(key).is_empty()
    }

    /// The key `name` inside `parent`, which follows `previous`; for the first key, `previous` is `parent`.
    #[inline(always)]
    pub fn after(&mut self, parent: Key, previous: Key, name: &[u8]) -> Key {
        let last = &self.nodes[previous.0];
        let guess = if previous == parent { last.first } else { last.next };
        if self.nodes[guess.0].parent == parent && is_same(&self.nodes[guess.0].name, name) {
            return guess;
        }
        let key = self.child(parent, name);
        let last = &mut self.nodes[previous.0];
        *(if previous == parent { &mut last.first } else { &mut last.next }) = key;
        key
    }

    pub fn child(&mut self, parent: Key, name: &[u8]) -> Key {
        let above = &self.nodes[parent.0];
        if !above.leads_on || name.len() > 500 {
            return Key::IGNORED;
        } else if let Some(key) = above.children.get(name) {
            return *key;
        }
        let own = String::from_utf8_lossy(name);
        let path = if parent == Key::ROOT { own.trim().to_owned() } else { format!("{}.{}", above.path, own.trim()) };
        let mut node = Node::new(parent, name, path, above.depth + 1);
        if !self.fields.open {
            let path = loose(&node.path);
            let wanted = self.fields.all().filter(|field| self.fields.loose[field.0] == path);
            node.fills = wanted.map(|field| (field, self.fields.name(field) == node.path)).collect();
            node.leads_on =
                self.fields.loose.iter().any(|name| name.strip_prefix(&path).is_some_and(|rest| rest.starts_with('.')));
        } else if self.fields.names.len() < MOST_DISCOVERED && !node.path.is_empty() {
            node.fills.push((self.fields.want(&node.path), true));
            node.leads_on = node.depth < DEEPEST_DISCOVERED;
        }
        if self.nodes.len() >= MOST_KEYS && node.fills.is_empty() && !node.leads_on {
            return Key::IGNORED;
        }
        let key = Key(self.nodes.len());
        self.nodes.push(node);
        self.nodes[parent.0].children.insert(name.into(), key);
        key
    }
}
