//! Figures of one moment, for `prometheus-client` to write.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

type Labels = Vec<(&'static str, String)>;
type Sample = Box<dyn EncodeMetric + Send + Sync>;

#[derive(Default)]
pub(super) struct Page(Vec<Family>);

struct Family {
    name: &'static str,
    help: &'static str,
    samples: Vec<(Labels, Sample)>,
}

/// Whole numbers are written as such.
pub(super) trait Figure {
    fn gauge(self) -> Sample;
}

macro_rules! figures {
    ($($number:ty),*) => {$(
        impl Figure for $number {
            fn gauge(self) -> Sample {
                Box::new(ConstGauge::new(self))
            }
        }
    )*};
}
figures!(u64, i64, usize, f64);

impl Page {
    /// The library ends a counter's name in `_total`.
    pub(super) fn family<M: EncodeMetric + Send + Sync + 'static>(
        &mut self,
        name: &'static str,
        help: &'static str,
        samples: impl IntoIterator<Item = (Labels, M)>,
    ) {
        let samples = samples.into_iter().map(|(labels, it)| (labels, Box::new(it) as Sample));
        self.0.push(Family {
            name: name.trim_end_matches("_total"),
            help,
            samples: samples.collect(),
        });
    }

    pub(super) fn counter(&mut self, name: &'static str, help: &'static str, value: u64) {
        self.family(name, help, [(Vec::new(), ConstCounter::new(value))]);
    }

    pub(super) fn gauge(&mut self, name: &'static str, help: &'static str, value: impl Figure) {
        self.0.push(Family { name, help, samples: vec![(Vec::new(), value.gauge())] });
    }

    pub(super) fn counters(
        &mut self,
        (name, label): (&'static str, &'static str),
        help: &'static str,
        samples: impl IntoIterator<Item = (impl ToString, u64)>,
    ) {
        let samples = samples.into_iter();
        self.family(
            name,
            help,
            samples.map(|(of, it)| (vec![(label, of.to_string())], ConstCounter::new(it))),
        );
    }

    pub(super) fn gauges(
        &mut self,
        (name, label): (&'static str, &'static str),
        help: &'static str,
        samples: impl IntoIterator<Item = (impl ToString, impl Figure)>,
    ) {
        let samples =
            samples.into_iter().map(|(of, it)| (vec![(label, of.to_string())], it.gauge()));
        self.0.push(Family { name, help, samples: samples.collect() });
    }

    pub(super) fn into_text(self) -> Result<String, fmt::Error> {
        let (mut registry, mut text) = (Registry::with_prefix("trackside"), String::new());
        registry.register_collector(Box::new(self));
        prometheus_client::encoding::prometheus_text::encode(&mut text, &registry).map(|()| text)
    }
}

impl Collector for Page {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for Family { name, help, samples } in &self.0 {
            let Some((_, first)) = samples.first() else { continue };
            let mut family = encoder.encode_descriptor(name, help, None, first.metric_type())?;
            match &samples[..] {
                [(labels, sample)] if labels.is_empty() => sample.encode(family)?,
                _ => samples
                    .iter()
                    .try_for_each(|(labels, it)| it.encode(family.encode_family(labels)?))?,
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|family| family.name)).finish()
    }
}

/// A histogram that was counted elsewhere: each bound with the count up to it from the one before.
pub(super) struct Counted {
    pub(super) sum: f64,
    pub(super) buckets: Vec<(f64, u64)>,
}

impl EncodeMetric for Counted {
    fn encode(&self, mut encoder: MetricEncoder) -> fmt::Result {
        let count = self.buckets.iter().map(|(_, count)| count).sum();
        encoder.encode_histogram::<NoLabelSet>(self.sum, count, &self.buckets, None)
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Histogram
    }
}
