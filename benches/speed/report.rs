//! One line for each figure.

#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
}

pub fn figure(name: &str, value: f64, unit: &str) {
    println!("{}", line(name, value, unit).trim_end());
}

pub fn judged(name: &str, value: f64, unit: &str, target: Target) {
    let (words, bound, is_met) = match target {
        Target::AtMost(bound) => ("at most", bound, value <= bound),
        Target::AtLeast(bound) => ("at least", bound, value >= bound),
    };
    let verdict = if is_met { "met" } else { "MISSED" };
    println!("{} {words} {bound}: {verdict}", line(name, value, unit));
}

fn line(name: &str, value: f64, unit: &str) -> String {
    let decimals = match value {
        0.0 | 100.0.. => 0,
        10.0.. => 1,
        1.0.. => 2,
        _ => 3,
    };
    format!("  {name:<52} {value:>10.decimals$} {unit:<12}")
}

pub fn percentile(values: impl IntoIterator<Item = f64>, percent: usize) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    let rank = (values.len() - 1) * percent / 100;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    percentile(values, 50)
}
