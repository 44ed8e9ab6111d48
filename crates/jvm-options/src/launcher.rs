//! The options that a product's launcher adds to the user's.

use crate::argument::{Argument, Splitting, Word};
use crate::flags::{Collector, Flags};
use crate::size::{GIB, MIB};
use crate::{Product, Version, heap};

/// The system property that Elasticsearch takes for the memory that it has.
pub(crate) const TOTAL_MEMORY: &str = "es.total_memory_bytes";

/// One release of one product, on one Java.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Launcher {
    pub(crate) product: Product,
    pub(crate) version: Version,
    pub(crate) java: u32,
}

impl Launcher {
    fn is_elasticsearch_from(self, major: u32, minor: u32) -> bool {
        self.product == Product::Elasticsearch && self.version >= Version::new(major, minor, 0)
    }

    pub(crate) fn oldest_java(self) -> u32 {
        match (self.product, self.version.major()) {
            (Product::Elasticsearch, 9..) | (Product::OpenSearch, 3..) => 21,
            (Product::Elasticsearch, 8) => 17,
            (Product::OpenSearch, 2) => 11,
            _ => 8,
        }
    }

    pub(crate) fn newest_major(self) -> u32 {
        if self.product == Product::OpenSearch { 3 } else { 9 }
    }

    pub(crate) fn needs_security_manager(self) -> bool {
        match self.product {
            Product::Elasticsearch => !self.is_elasticsearch_from(8, 18),
            Product::OpenSearch => self.version.major() < 3,
        }
    }

    pub(crate) fn reads_total_memory(self) -> bool {
        self.is_elasticsearch_from(8, 0)
    }

    /// The memory that the options tell the launcher to assume.
    pub(crate) fn total_memory(self, words: &[Word]) -> Option<u64> {
        let last = words.iter().rev().find_map(|word| match Argument::parse(&word.text) {
            Argument::Property { name: TOTAL_MEMORY, value } => Some(value),
            _ => None,
        });
        total_memory(last.filter(|_| self.reads_total_memory())?)
    }

    pub(crate) fn reads_drop_ins(self) -> bool {
        self.product == Product::OpenSearch || self.is_elasticsearch_from(7, 7)
    }

    /// From 8.3 Elasticsearch starts `java` from Java, with no shell between.
    pub(crate) fn splitting(self) -> Splitting {
        if self.is_elasticsearch_from(8, 3) { Splitting::None } else { Splitting::Shell }
    }

    pub(crate) fn system_options(self) -> Vec<String> {
        let Self { product, version, java } = self;
        let es_from = |major, minor| self.is_elasticsearch_from(major, minor);
        let es = product == Product::Elasticsearch;
        let opensearch = product == Product::OpenSearch;
        let later_es = es_from(8, 8);
        let locales = match product {
            Product::OpenSearch if version.major() >= 3 => "SPI,CLDR",
            _ if es_from(8, 16) => "CLDR",
            _ if java <= 8 => "SPI,JRE",
            _ => "SPI,COMPAT",
        };
        let opensearch_allows =
            opensearch && version >= Version::new(1, 3, 0) && version.major() < 3;
        let prefix = product.property_prefix();
        let security_manager = "-Djava.security.manager=allow";
        [
            (true, format!("-D{prefix}.networkaddress.cache.ttl=60").as_str()),
            (true, &format!("-D{prefix}.networkaddress.cache.negative.ttl=10")),
            (es_from(8, 0) && (java < 24 || !es_from(8, 18)), security_manager),
            (true, "-XX:+AlwaysPreTouch"),
            (true, "-Xss1m"),
            (true, "-Djava.awt.headless=true"),
            (true, "-Dfile.encoding=UTF-8"),
            (true, "-Djna.nosys=true"),
            (true, "-XX:-OmitStackTraceInFastThrow"),
            (java >= 14 && !later_es, "-XX:+ShowCodeDetailsInExceptionMessages"),
            (true, "-Dio.netty.noUnsafe=true"),
            (true, "-Dio.netty.noKeySetOptimization=true"),
            (true, "-Dio.netty.recycler.maxCapacityPerThread=0"),
            (!later_es, "-Dio.netty.allocator.numDirectArenas=0"),
            (true, "-Dlog4j.shutdownHookEnabled=false"),
            (true, "-Dlog4j2.disable.jmx=true"),
            (es && version >= Version::new(7, 16, 1), "-Dlog4j2.formatMsgNoLookups=true"),
            (opensearch_allows && java >= 18, security_manager),
            (true, &format!("-Djava.locale.providers={locales}")),
            (
                es_from(7, 12) && !es_from(8, 14) && java >= 9,
                "--add-opens=java.base/java.io=ALL-UNNAMED",
            ),
            (es_from(7, 17) && !es_from(8, 0) && java >= 18, security_manager),
            (
                es_from(8, 14) && java >= 21,
                "--enable-native-access=org.elasticsearch.nativeaccess,org.apache.lucene.core",
            ),
            (es_from(8, 18), "-XX:+EnableDynamicAgentLoading"),
        ]
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, option)| option.to_owned())
        .collect()
    }

    /// Whether the launcher sizes the heap, which it does only if the user has said nothing about
    /// it.
    pub(crate) fn sizes_heap(self, user: &Flags) -> bool {
        let unset = |flag: &&str| user.value(flag).is_none();
        self.is_elasticsearch_from(7, 11)
            && ["MaxHeapSize", "InitialHeapSize", "MinHeapSize"].iter().all(unset)
    }

    pub(crate) fn automatic_heap(self, memory: u64, roles: &[String]) -> [String; 2] {
        let percent = |bytes: u64, share: u64| (u128::from(bytes) * u128::from(share) / 100) as u64;
        let only_ml = roles.iter().any(|role| role == "ml")
            && roles.iter().all(|role| role == "ml" || role == "remote_cluster_client");
        let bytes = match memory {
            _ if is_dedicated_master(roles) => percent(memory, 60),
            _ if only_ml && self.is_elasticsearch_from(8, 3) => {
                let heap = percent(memory.min(16 * GIB), 40)
                    + percent(memory.saturating_sub(16 * GIB), 10);
                heap - heap % (4 * MIB)
            }
            small if only_ml && small < 2 * GIB => percent(small, 40),
            _ if only_ml => percent(memory, 25).min(2 * GIB),
            ..GIB => percent(memory, 40).max(128 * MIB),
            _ => percent(memory, 50),
        };
        ["-Xms", "-Xmx"].map(|option| format!("{option}{}m", bytes.min(31 * GIB) / MIB))
    }

    /// What the launcher appends to `flags`. Those that follow from the heap are left out if it is
    /// unknown.
    pub(crate) fn ergonomics(self, flags: &Flags, memory: Option<u64>) -> Vec<String> {
        let heap = heap::maximum(flags, memory).filter(|_| !self.sizes_heap(flags));
        let unset = |flag| flags.value(flag).is_none();
        let tunes_g1 = self.is_elasticsearch_from(7, 11)
            && self.java >= 10
            && flags.collector() == Collector::G1;
        let small = heap.map(|heap| heap < 8 * GIB);
        let direct_is_zero =
            self.is_elasticsearch_from(8, 0) && flags.number("MaxDirectMemorySize") == Some(0);

        let mut options = Vec::new();
        if let Some(heap) = heap.filter(|_| unset("MaxDirectMemorySize") || direct_is_zero) {
            options.push(format!("-XX:MaxDirectMemorySize={}", heap / 2));
        }
        let g1_settings = [
            ("G1HeapRegionSize", small.filter(|small| *small).map(|_| "4m")),
            ("InitiatingHeapOccupancyPercent", Some("30")),
            ("G1ReservePercent", small.map(|small| if small { "15" } else { "25" })),
        ];
        for (flag, value) in g1_settings.into_iter().filter(|(flag, _)| tunes_g1 && unset(flag)) {
            options.extend(value.map(|value| format!("-XX:{flag}={value}")));
        }
        options
    }
}

/// A value of [`TOTAL_MEMORY`], which is a Java `long` that is not negative.
pub(crate) fn total_memory(value: &str) -> Option<u64> {
    value.parse::<i64>().ok()?.try_into().ok()
}

pub(crate) fn is_dedicated_master(roles: &[String]) -> bool {
    !roles.is_empty() && roles.iter().all(|role| role == "master" || role == "cluster_manager")
}
