//! The fields whose values are never merged into one gate: the channel, the variant, and the model under any name.

use crate::text::loose;

/// Objects whose members describe the run, and so count as if they were at the top of the row.
const HOLDERS: &[&str] = &[
    "metadata",
    "meta",
    "config",
    "params",
    "parameters",
    "hyperparameters",
    "settings",
    "run",
    "runinfo",
    "request",
    "response",
    "genai",
];

// A model's field is one of each list, joined. `judge_model` and `model_output` are not.
const WHOSE: &[&str] = &["", "agent", "target", "candidate", "tested", "base", "chat", "ai", "llm", "model", "ls"];
const WHAT: &[&str] = &["model", "llm", "provider", "engine", "deployment"];
const WHICH: &[&str] = &["", "name", "id", "version", "label", "slug", "used", "nameorpath", "undertest"];

/// Whether `name`, with no holder before it, is a field that must be kept apart. `model.name` is one.
fn is_own_name(name: &str) -> bool {
    let name = name.replace('.', "");
    let after_whose = WHOSE.iter().filter_map(|whose| name.strip_prefix(whose));
    let mut after_what = after_whose.flat_map(|rest| WHAT.iter().filter_map(|what| rest.strip_prefix(what)));
    matches!(&*name, "channel" | "variant") || after_what.any(|rest| WHICH.contains(&rest))
}

fn without_holders(mut path: &str) -> &str {
    while let Some((_, rest)) = path.split_once('.').filter(|(first, _)| HOLDERS.contains(first)) {
        path = rest;
    }
    path
}

/// Whether a row's field at `path` is kept apart without the policy saying anything about it.
pub fn is_watched(path: &str) -> bool {
    is_own_name(without_holders(&loose(path)))
}

/// Whether the object at `path` can hold a field that is watched.
pub fn can_hold_watched(path: &str) -> bool {
    let path = loose(path);
    let rest = without_holders(&path);
    let is_shallow = path.matches('.').count() < 3;
    is_shallow && (HOLDERS.contains(&rest) || WHOSE.contains(&rest) || WHAT.contains(&rest))
}

/// Whether a watched field names the model itself, and not its provider, its version, a channel or a variant.
pub fn names_the_model(path: &str) -> bool {
    let path = loose(path);
    ["channel", "variant", "provider", "version"].iter().all(|other| !path.contains(other))
}

/// Whether a field that a policy names is a channel, a variant or a model, however deep it lies.
pub fn is_kept_apart(field: &str) -> bool {
    is_watched(field) || field.rsplit('.').next().is_some_and(is_watched)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_agents_model_is_told_from_other_models() {
        for name in ["Model Name", "modelId", "llm", "metadata.provider", "config.llm.model", "agent_model", "model.id"]
        {
            assert!(is_watched(name), "{name}");
        }
        for name in ["judge_model", "judge.model", "embedding_model", "model_output", "phone_model", "llm_score"] {
            assert!(!is_watched(name), "{name}");
        }
    }
}
