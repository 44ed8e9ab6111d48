//! What a node would start with.

use leadsman_jvm_options::{Origin, Product, Resolution, Setup, Size};

const GIB: u64 = 1 << 30;

fn node(product: Product, version: &str, java: u32) -> Setup {
    Setup::new(product, version.parse().unwrap(), java)
}

fn opensearch() -> Setup {
    node(Product::OpenSearch, "3.5.0", 25)
}

fn from(resolution: &Resolution, origin: Origin) -> Vec<&str> {
    resolution
        .options
        .iter()
        .filter(|option| option.origin == origin)
        .map(|option| option.option.as_str())
        .collect()
}

#[test]
fn drop_ins_follow_the_main_file_in_byte_order() {
    let names = [
        "jvm.options.d/b.options",
        "jvm.options.d/Z.options",
        "jvm.options",
        "jvm.options.d/.a.options",
    ];
    let unread = ["jvm.options.d/a.OPTIONS", "jvm.options.d/old/a.options", "jvm.options.bak"];
    let setup =
        names.iter().chain(&unread).fold(opensearch(), |setup, name| setup.file(name, "\n-Da=1"));

    let options = setup.resolve().unwrap().options;
    let places: Vec<_> =
        options.iter().filter_map(|option| option.file.as_deref().zip(option.line)).collect();
    assert_eq!(places, [(names[2], 2), (names[3], 2), (names[1], 2), (names[0], 2)]);
}

#[test]
fn elasticsearch_has_no_drop_ins_before_7_7() {
    let read = |version| {
        let setup =
            node(Product::Elasticsearch, version, 11).file("jvm.options.d/a.options", "-Da=1");
        from(&setup.resolve().unwrap(), Origin::File).len()
    };
    assert_eq!((read("7.6.2"), read("7.7.0")), (0, 1));
}

#[test]
fn an_option_is_overridden_by_any_spelling_of_its_flag_unless_repeats_add_up() {
    let file = "-Xmx1g\n-Da=1\n-XX:OnError=a\n-Xlog:gc\n-XX:-AlwaysPreTouch\n-Db=1 -Dc=1";
    let setup = opensearch()
        .file("jvm.options", file)
        .java_opts("-XX:MaxHeapSize=2g -Da -XX:OnError=b -Xlog:os -Db=2");

    let resolution = setup.resolve().unwrap();
    let overridden =
        resolution.options.iter().filter(|option| option.overridden).map(|option| &option.option);
    assert_eq!(overridden.collect::<Vec<_>>(), ["-XX:+AlwaysPreTouch", "-Xmx1g", "-Da=1"]);
    assert_eq!(from(&resolution, Origin::Ergonomics), [format!("-XX:MaxDirectMemorySize={GIB}")]);
}

#[test]
fn only_the_products_own_placeholders_are_replaced() {
    let setup = opensearch()
        .java_opts("-Da=${OPENSEARCH_TMPDIR}:${OPENSEARCH_PATH_CONF}:${ES_TMPDIR}")
        .tmp_dir("/t");
    assert_eq!(
        from(&setup.resolve().unwrap(), Origin::Environment),
        ["-Da=/t:${OPENSEARCH_PATH_CONF}:${ES_TMPDIR}"]
    );
    assert_eq!(
        from(&setup.config_dir("/c").resolve().unwrap(), Origin::Environment),
        ["-Da=/t:/c:${ES_TMPDIR}"]
    );
}

#[test]
fn the_automatic_heap_follows_roles_and_release() {
    for (version, roles, memory, expected) in [
        ("9.1.0", "data", "10g", "-Xmx5120m"),
        ("9.1.0", "data", "1000m", "-Xmx400m"),
        ("9.1.0", "data", "300m", "-Xmx128m"),
        ("9.1.0", "master,data", "1t", "-Xmx31744m"),
        ("9.1.0", "master", "10g", "-Xmx6144m"),
        ("9.1.0", "ml", "26g", "-Xmx7576m"),
        ("8.2.3", "ml", "26g", "-Xmx2048m"),
        ("8.2.3", "ml,remote_cluster_client", "1000m", "-Xmx400m"),
        ("9.1.0", "remote_cluster_client", "10g", "-Xmx5120m"),
    ] {
        let setup = node(Product::Elasticsearch, version, 21)
            .roles(roles.split(','))
            .memory(memory.parse().unwrap());
        assert_eq!(
            from(&setup.resolve().unwrap(), Origin::Heap)[1],
            expected,
            "{version} {roles} {memory}"
        );
    }
}

#[test]
fn any_word_on_the_heap_turns_the_automatic_one_off() {
    for option in ["-Xms1g", "-XX:MaxHeapSize=1g", "-XX:MinHeapSize=1g"] {
        let setup =
            node(Product::Elasticsearch, "8.19.3", 21).memory(Size(8 * GIB)).java_opts(option);
        assert_eq!(from(&setup.resolve().unwrap(), Origin::Heap), [""; 0], "{option}");
    }
}

#[test]
fn the_small_region_that_elasticsearch_adds_can_lift_the_heap() {
    let setup =
        node(Product::Elasticsearch, "8.19.3", 21).java_opts("-Xmx1002m -XX:MaxDirectMemorySize=0");
    let resolution = setup.resolve().unwrap();
    assert_eq!(
        from(&resolution, Origin::Ergonomics)[0],
        format!("-XX:MaxDirectMemorySize={}", 501 << 20)
    );
    assert_eq!(resolution.heap_bytes, Some(1004 << 20));
}

#[test]
fn without_memory_nothing_that_follows_from_it_is_guessed() {
    let resolution = node(Product::Elasticsearch, "8.19.3", 21).resolve().unwrap();
    assert_eq!(resolution.heap_bytes, None);
    assert_eq!(from(&resolution, Origin::Ergonomics), ["-XX:InitiatingHeapOccupancyPercent=30"]);
}

#[test]
fn every_malformed_line_of_every_file_is_reported_and_its_secret_can_be_masked() {
    let utf16: Vec<u8> =
        "\u{feff}-Dpassword=abc".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let setup = opensearch()
        .file("jvm.options", " -Dpassword=abc\n-Xmx1g\n7:x")
        .file("jvm.options.d/a.options", utf16);

    let errors = setup.resolve().unwrap().without_secrets().errors;
    let places: Vec<_> = errors.iter().map(|error| (error.file.as_str(), error.line)).collect();
    assert_eq!(places, [("jvm.options", 1), ("jvm.options", 3), ("jvm.options.d/a.options", 1)]);
    assert!(errors[2].message.contains("UTF-16"));
    assert!(errors[0].text.ends_with("password=***") && errors[2].text.ends_with("password=***"));
}

#[test]
fn input_past_the_limits_is_refused() {
    assert!(opensearch().file("jvm.options", "#".repeat(Setup::MAX_BYTES)).resolve().is_ok());
    assert!(
        opensearch()
            .file("jvm.options", "#".repeat(Setup::MAX_BYTES))
            .java_opts("-ea")
            .resolve()
            .is_err()
    );
    assert!(opensearch().file("jvm.options", "-Da\n".repeat(5001)).check().is_err());
    assert!(opensearch().file("jvm.options", "-Da ".repeat(5001)).check().is_err());
}
