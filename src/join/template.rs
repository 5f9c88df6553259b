//! The templates in a join's key, such as `USER#{customer.id}`.

use super::spec::Piece;
use miniserde::json;

/// Splits a template into text and paths, or gives the number of the character where a malformed piece begins.
pub fn parse_template(template: &str) -> Result<Vec<Piece>, usize> {
    let (mut pieces, mut rest) = (Vec::new(), template);
    while !rest.is_empty() {
        let before = &template[..template.len() - rest.len()];
        let piece = match take_text(&mut rest) {
            text if text.is_empty() => take_path(&mut rest).map(|path| Piece { constant: None, path }),
            text => Some(Piece { constant: Some(["S".into(), text]), path: Vec::new() }),
        };
        pieces.push(piece.ok_or_else(|| before.chars().count() + 1)?);
    }
    Ok(pieces)
}

/// A doubled brace stands for one.
fn take_text(rest: &mut &str) -> String {
    let (mut text, mut chars) = (String::new(), rest.chars());
    while let Some(char) = chars.next() {
        if matches!(char, '{' | '}') && chars.next() != Some(char) {
            break;
        }
        text.push(char);
        *rest = chars.as_str();
    }
    text
}

fn take_path(rest: &mut &str) -> Option<Vec<String>> {
    *rest = rest.strip_prefix('{')?.trim_start();
    let mut steps = Vec::new();
    loop {
        steps.push(if rest.starts_with('[') { take_bracketed(rest)? } else { take_name(rest)? });
        if let Some(after) = rest.trim_start().strip_prefix('}') {
            *rest = after;
            return Some(steps);
        }
        if !rest.starts_with('[') {
            *rest = rest.strip_prefix('.')?;
        }
    }
}

/// It may have spaces inside, but not at its ends.
fn take_name(rest: &mut &str) -> Option<String> {
    let end = rest.bytes().position(|byte| b".[]{}\"".contains(&byte))?;
    let name = rest[..end].trim_end();
    *rest = &rest[name.len()..];
    (!name.chars().next()?.is_whitespace()).then(|| name.into())
}

/// An index such as `[0]`, or a name as a JSON string, such as `["a.b"]`.
fn take_bracketed(rest: &mut &str) -> Option<String> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let end = rest.bytes().position(|byte| {
        is_quoted ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        byte == b']' && !is_quoted
    })?;
    let inside = &rest[1..end];
    *rest = &rest[end + 1..];
    let step = match inside.as_bytes() {
        [b'"', .., b'"'] => json::from_str(inside).ok()?,
        digits => digits.iter().all(u8::is_ascii_digit).then(|| String::from(inside))?,
    };
    (!step.is_empty()).then_some(step)
}
