//! Structs, lists and maps, put together again from their leaf columns.
//!
//! Parquet stores two levels with each value. The definition level says how much of the path to it is not null, and the
//! repetition level at which list a new item starts.

use std::ops::Range;

use parquet::basic::{ConvertedType, Repetition};
use parquet::schema::types::{SchemaDescriptor, Type};

use super::column::LeafColumn;
use crate::input::damaged;
use crate::problem::{Problem, Result};

const DEEPEST: usize = 100;

pub struct SchemaNode {
    pub name: String,
    pub nesting: Nesting,
    /// The indexes of the leaf columns below it.
    pub leaves: Range<usize>,
    /// It is a leaf whose text is JSON, so that a field can lie inside it.
    pub holds_json: bool,
    /// The definition level from which it is not null.
    defined_from: i16,
}

pub enum Nesting {
    Leaf,
    Struct(Vec<SchemaNode>),
    List { item: Box<SchemaNode>, repetition: i16 },
    Map { key: Box<SchemaNode>, value: Box<SchemaNode>, repetition: i16 },
}

/// How far down the schema a node is.
#[derive(Clone, Copy, Default)]
struct Levels {
    definition: i16,
    repetition: i16,
    depth: usize,
}

impl Levels {
    fn repeated(self) -> Levels {
        Levels { definition: self.definition + 1, repetition: self.repetition + 1, depth: self.depth + 1 }
    }
}

impl SchemaNode {
    pub fn columns_of(schema: &SchemaDescriptor) -> Result<Vec<SchemaNode>> {
        let mut next_leaf = 0;
        schema
            .root_schema()
            .get_fields()
            .iter()
            .map(|column| SchemaNode::of(column, Levels::default(), &mut next_leaf))
            .collect()
    }

    fn of(field: &Type, above: Levels, next_leaf: &mut usize) -> Result<SchemaNode> {
        match field.get_basic_info().repetition() {
            Repetition::REQUIRED => SchemaNode::of_value(field, above, next_leaf),
            Repetition::OPTIONAL => {
                SchemaNode::of_value(field, Levels { definition: above.definition + 1, ..above }, next_leaf)
            }
            // Older writers make a list by repeating a field, with no group around it.
            Repetition::REPEATED => {
                let item = SchemaNode::of_value(field, above.repeated(), next_leaf)?;
                let leaves = item.leaves.clone();
                let nesting = Nesting::List { item: item.into(), repetition: above.repetition + 1 };
                Ok(SchemaNode {
                    name: field.name().to_owned(),
                    nesting,
                    leaves,
                    holds_json: false,
                    defined_from: above.definition,
                })
            }
        }
    }

    /// `levels` already allow for whether `field` is optional or repeated.
    fn of_value(field: &Type, levels: Levels, next_leaf: &mut usize) -> Result<SchemaNode> {
        if levels.depth > DEEPEST {
            return Err(Problem::data("a column is nested deeper than the limit of 100 levels").help("flatten it"));
        }
        let first_leaf = *next_leaf;
        let nesting = if field.is_primitive() {
            *next_leaf += 1;
            Nesting::Leaf
        } else {
            SchemaNode::nesting_of_group(field, levels, next_leaf)?
        };
        Ok(SchemaNode {
            name: field.name().to_owned(),
            nesting,
            leaves: first_leaf..*next_leaf,
            holds_json: field.get_basic_info().converted_type() == ConvertedType::JSON,
            defined_from: levels.definition,
        })
    }

    fn nesting_of_group(group: &Type, levels: Levels, next_leaf: &mut usize) -> Result<Nesting> {
        let repeated = match group.get_fields() {
            [only] if only.get_basic_info().repetition() == Repetition::REPEATED => Some(&**only),
            _ => None,
        };
        let inside = repeated.filter(|repeated| repeated.is_group()).map_or(&[][..], Type::get_fields);
        let repetition = levels.repetition + 1;
        let mut inner = |field: &Type| SchemaNode::of(field, levels.repeated(), next_leaf).map(Box::new);
        Ok(match (group.get_basic_info().converted_type(), repeated, inside) {
            (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, _, [key, value]) => {
                Nesting::Map { key: inner(key)?, value: inner(value)?, repetition }
            }
            (ConvertedType::LIST, Some(repeated), [item]) if !is_its_own_item(repeated) => {
                Nesting::List { item: inner(item)?, repetition }
            }
            (ConvertedType::LIST, Some(repeated), _) => {
                Nesting::List { item: SchemaNode::of_value(repeated, levels.repeated(), next_leaf)?.into(), repetition }
            }
            _ => {
                let below = Levels { depth: levels.depth + 1, ..levels };
                Nesting::Struct(
                    group
                        .get_fields()
                        .iter()
                        .map(|member| SchemaNode::of(member, below, next_leaf))
                        .collect::<Result<_>>()?,
                )
            }
        })
    }

    /// Writes the next value. `leaves` are the readers of this node's leaves.
    pub fn write_json(&self, leaves: &mut [LeafColumn], json: &mut Vec<u8>) -> Result<()> {
        let Some(first) = leaves.first_mut() else { return write_without_values(b"null", leaves, json) };
        let definition = first.next_definition()?;
        let is_empty = definition == self.defined_from;
        match &self.nesting {
            _ if definition < self.defined_from => write_without_values(b"null", leaves, json),
            Nesting::Leaf => first.write_next_as_json(json),
            Nesting::Struct(members) => self.write_struct(members, leaves, json),
            Nesting::List { .. } if is_empty => write_without_values(b"[]", leaves, json),
            Nesting::Map { .. } if is_empty => write_without_values(b"{}", leaves, json),
            Nesting::List { item, repetition } => {
                write_items(*b"[]", *repetition, leaves, json, |leaves, json| item.write_json(leaves, json))
            }
            Nesting::Map { key, value, repetition } => {
                write_items(*b"{}", *repetition, leaves, json, |leaves, json| {
                    let (key_leaves, value_leaves) = leaves.split_at_mut(key.leaves.len());
                    let mut name = Vec::new();
                    key.write_json(key_leaves, &mut name)?;
                    write_name(&super::Json(&name).text(), json)?;
                    value.write_json(value_leaves, json)
                })
            }
        }
    }

    fn write_struct(&self, members: &[SchemaNode], leaves: &mut [LeafColumn], json: &mut Vec<u8>) -> Result<()> {
        for (index, member) in members.iter().enumerate() {
            json.push(if index == 0 { b'{' } else { b',' });
            write_name(&member.name, json)?;
            let start = member.leaves.start - self.leaves.start;
            member.write_json(&mut leaves[start..start + member.leaves.len()], json)?;
        }
        json.push(b'}');
        Ok(())
    }
}

/// The format's rule for old files, in which a list's repeated group may be the item itself.
fn is_its_own_item(repeated: &Type) -> bool {
    repeated.name() == "array" || repeated.name().ends_with("_tuple")
}

/// A null or an empty list takes one entry in each leaf.
fn write_without_values(text: &[u8], leaves: &mut [LeafColumn], json: &mut Vec<u8>) -> Result<()> {
    json.extend_from_slice(text);
    leaves.iter_mut().try_for_each(|leaf| leaf.next().map(drop))
}

fn write_items(
    [open, close]: [u8; 2],
    repetition: i16,
    leaves: &mut [LeafColumn],
    json: &mut Vec<u8>,
    write_item: impl Fn(&mut [LeafColumn], &mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    json.push(open);
    write_item(leaves, json)?;
    while leaves[0].next_repetition() == repetition {
        json.push(b',');
        write_item(leaves, json)?;
    }
    json.push(close);
    Ok(())
}

fn write_name(name: &str, json: &mut Vec<u8>) -> Result<()> {
    serde_json::to_writer(&mut *json, name).map_err(damaged)?;
    json.push(b':');
    Ok(())
}
