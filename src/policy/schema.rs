//! The JSON Schema that editors use to complete and check a policy.

use serde_json::{Map, Value, json};

use super::keys::{POLICY, Shape, acceptance_codes};
use crate::code::Code;
use crate::input::FileFormat;

pub fn schema() -> Value {
    let mut schema = json!({"$schema": "http://json-schema.org/draft-07/schema#", "title": "evalgate policy"});
    if let (Some(schema), Value::Object(policy)) = (schema.as_object_mut(), of(&Shape::Table(POLICY))) {
        schema.extend(policy);
        schema.insert("required".into(), json!(["results", "strata"]));
    }
    schema
}

fn of(shape: &Shape) -> Value {
    let scalar = json!({"type": ["string", "number", "boolean"]});
    match shape {
        Shape::Text => json!({"type": ["string", "number"]}),
        Shape::Texts => json!({"type": ["string", "number", "boolean", "array", "null"], "items": scalar}),
        Shape::Rate => json!({"type": ["string", "number"], "pattern": "^[0-9.,]+ ?%?$", "minimum": 0, "maximum": 1}),
        Shape::Whole => json!({"type": "integer", "minimum": 0}),
        Shape::Number => json!({"type": "number"}),
        Shape::Flag => json!({"type": "boolean"}),
        Shape::Matcher => of(&Shape::Named(&Shape::Texts)),
        Shape::FindingCode => json!({"enum": acceptance_codes().map(Code::name).collect::<Vec<_>>()}),
        Shape::FileFormat => json!({"enum": FileFormat::all().map(FileFormat::name).collect::<Vec<_>>()}),
        Shape::Word(words) => json!({"enum": words}),
        Shape::List(item) => json!({"type": "array", "items": of(item)}),
        Shape::Named(value) => json!({"type": "object", "additionalProperties": of(value)}),
        Shape::Either(shapes) => json!({"anyOf": shapes.iter().map(of).collect::<Vec<_>>()}),
        Shape::Table(keys) => {
            let mut properties = Map::new();
            for key in *keys {
                properties.entry(key.name).or_insert(of(&key.shape))["description"] = key.about.into();
            }
            json!({"type": "object", "additionalProperties": false, "properties": properties})
        }
    }
}
