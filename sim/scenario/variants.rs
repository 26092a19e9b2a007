//! The variants that a file lists, and those that its rows and columns make.

use super::{
    Problem,
    overlay::overlay,
    resolve::{VARIANT_KEYS, at_most},
    setting::{Data, Setting},
};
use crate::model::Registry;

const MAX_VARIANTS: usize = 1_000;

/// Each variant's name, and its settings laid over the file's.
pub(super) fn variant_settings(
    file: &Setting,
    registry: &Registry,
) -> Result<Vec<(String, Setting)>, Problem> {
    let mut base = file.clone();
    base.retain(|key| VARIANT_KEYS.contains(&key));
    let mut variants = cells(file, &base, registry)?;
    let is_grid = !variants.is_empty();
    for (name, variant) in layers(file, "variant")? {
        if !is_grid {
            variants.push((name.clone(), base.clone()));
        }
        let Some((_, settings)) = variants.iter_mut().rfind(|(known, _)| known == name) else {
            let names = variants.iter().map(|(name, _)| name.as_str());
            return Err(Problem::unknown("cell", name, names).or_at(&variant.key));
        };
        overlay(settings, variant, registry);
    }
    Ok(if variants.is_empty() { vec![("default".to_owned(), base)] } else { variants })
}

fn layers<'a>(file: &'a Setting, section: &str) -> Result<Vec<(&'a String, &'a Setting)>, Problem> {
    let (layers, keys) = (at_most(file, section, MAX_VARIANTS)?, VARIANT_KEYS);
    for (_, layer) in &layers {
        layer.only(&format!("{section} key"), &[&keys[..], &["description"]].concat())?;
    }
    Ok(layers)
}

/// Every row with every column laid over it.
fn cells(
    file: &Setting,
    base: &Setting,
    registry: &Registry,
) -> Result<Vec<(String, Setting)>, Problem> {
    let (rows, columns) = (layers(file, "row")?, layers(file, "column")?);
    for (name, layer) in rows.iter().chain(&columns) {
        let refuse = |message, help| Err(layer.key.problem(message, help));
        if rows.is_empty() || columns.is_empty() {
            let help = "for a plain list, write [variant.NAME]";
            return refuse("a grid needs both [row.NAME] and [column.NAME]", help);
        } else if rows.len() * columns.len() > MAX_VARIANTS {
            let help = "use fewer rows or columns";
            return refuse("the grid is past the limit of 1000 variants", help);
        } else if name.contains('/') {
            let help = "leave it out of this name";
            return refuse("a / stands between a row's name and a column's", help);
        }
    }
    let mut cells = Vec::new();
    for (row_name, row) in &rows {
        for (column_name, column) in &columns {
            let (mut settings, mut sentences) = (base.clone(), Vec::new());
            for layer in [row, column] {
                overlay(&mut settings, layer, registry);
                sentences.extend(layer.read("description", Setting::text)?);
            }
            if let Some(description) = settings.get_mut("description") {
                description.data = Data::Value(sentences.join(" ").into());
            }
            cells.push((format!("{row_name}/{column_name}"), settings));
        }
    }
    Ok(cells)
}
