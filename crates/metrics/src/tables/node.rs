//! The series of a node. Paths start at the node's entry in `/_nodes/stats`.

use crate::table::Label::{Field, Fixed, Key};
use crate::table::{Table, counter, gauge, seconds};

/// The tables whose series carry the node's roles as labels.
pub const WITH_ROLES: &[Table] = &[
    INDICES,
    CACHE_HITS,
    CACHE_MISSES,
    MACHINE,
    UPTIME,
    HEAP,
    NON_HEAP,
    MEMORY_POOLS,
    BUFFER_POOLS,
    COLLECTORS,
    THREAD_POOLS,
    BREAKERS,
    DATA_PATHS,
    DEVICES,
];

const MEMORY_USED: &str = "Memory that the JVM uses in this area.";
const MEMORY_COMMITTED: &str = "Memory that the JVM has reserved for this area.";

#[rustfmt::skip]
const INDICES: Table = Table { rows: "indices", labels: &[], metrics: &[
    gauge("indices_docs", "docs.count", "Documents on the node."),
    gauge("indices_docs_deleted", "docs.deleted",
        "Deleted documents that no merge has removed yet."),
    gauge("indices_store_size_bytes", "store.size_in_bytes", "Size of the node's shards on disk."),
    seconds("indices_store_throttle_time_seconds_total", "store.throttle_time_in_millis",
        "Time for which writes to the store were held back."),
    counter("indices_indexing_index_total", "indexing.index_total", "Documents indexed."),
    seconds("indices_indexing_index_time_seconds_total", "indexing.index_time_in_millis",
        "Time spent indexing."),
    counter("indices_indexing_delete_total", "indexing.delete_total", "Documents deleted."),
    seconds("indices_indexing_delete_time_seconds_total", "indexing.delete_time_in_millis",
        "Time spent deleting."),
    gauge("indices_indexing_is_throttled", "indexing.is_throttled",
        "1 while indexing is held back."),
    seconds("indices_indexing_throttle_time_seconds_total", "indexing.throttle_time_in_millis",
        "Time for which indexing was held back."),
    counter("indices_get_total", "get.total", "Gets by id."),
    seconds("indices_get_time_seconds", "get.time_in_millis", "Time spent on gets."),
    counter("indices_get_exists_total", "get.exists_total", "Gets that found their document."),
    seconds("indices_get_exists_time_seconds", "get.exists_time_in_millis",
        "Time spent on gets that found one."),
    counter("indices_get_missing_total", "get.missing_total", "Gets that found no document."),
    seconds("indices_get_missing_time_seconds", "get.missing_time_in_millis",
        "Time spent on gets that found none."),
    counter("indices_search_query_total", "search.query_total", "Query phases run on shards."),
    seconds("indices_search_query_time_seconds", "search.query_time_in_millis",
        "Time spent in query phases."),
    counter("indices_search_fetch_total", "search.fetch_total", "Fetch phases run on shards."),
    seconds("indices_search_fetch_time_seconds", "search.fetch_time_in_millis",
        "Time spent in fetch phases."),
    counter("indices_search_scroll_total", "search.scroll_total", "Scrolls finished."),
    gauge("indices_search_scroll_current", "search.scroll_current", "Scrolls that are open."),
    seconds("indices_search_scroll_time_seconds", "search.scroll_time_in_millis",
        "Time for which scrolls were open."),
    counter("indices_search_suggest_total", "search.suggest_total", "Suggestions made."),
    seconds("indices_search_suggest_time_seconds", "search.suggest_time_in_millis",
        "Time spent on suggestions."),
    gauge("indices_merges_current", "merges.current", "Merges under way."),
    gauge("indices_merges_current_size_in_bytes", "merges.current_size_in_bytes",
        "Size of the merges under way."),
    counter("indices_merges_total", "merges.total", "Merges finished."),
    counter("indices_merges_docs_total", "merges.total_docs", "Documents merged."),
    counter("indices_merges_total_size_bytes_total", "merges.total_size_in_bytes", "Bytes merged."),
    seconds("indices_merges_total_time_seconds_total", "merges.total_time_in_millis",
        "Time spent merging."),
    seconds("indices_merges_total_throttled_time_seconds_total",
        "merges.total_throttled_time_in_millis",
        "Time for which merges were held back."),
    counter("indices_refresh_total", "refresh.total", "Refreshes."),
    seconds("indices_refresh_time_seconds_total", "refresh.total_time_in_millis",
        "Time spent refreshing."),
    counter("indices_refresh_external_total", "refresh.external_total",
        "Refreshes that made changes searchable."),
    seconds("indices_refresh_external_time_seconds_total", "refresh.external_total_time_in_millis",
        "Time spent on refreshes that made changes searchable."),
    counter("indices_flush_total", "flush.total", "Flushes."),
    seconds("indices_flush_time_seconds", "flush.total_time_in_millis", "Time spent flushing."),
    counter("indices_warmer_total", "warmer.total", "Runs of index warmers."),
    seconds("indices_warmer_time_seconds_total", "warmer.total_time_in_millis",
        "Time spent warming."),
    counter("indices_translog_operations", "translog.operations",
        "Operations in the transaction log."),
    gauge("indices_translog_size_in_bytes", "translog.size_in_bytes",
        "Size of the transaction log."),
    counter("indices_completion_size_in_bytes", "completion.size_in_bytes",
        "Memory for completion suggesters."),
    gauge("indices_fielddata_memory_size_bytes", "fielddata.memory_size_in_bytes",
        "Memory for field data."),
    counter("indices_fielddata_evictions", "fielddata.evictions", "Evictions of field data."),
    gauge("indices_filter_cache_memory_size_bytes", "filter_cache.memory_size_in_bytes",
        "Memory for the filter cache."),
    counter("indices_filter_cache_evictions", "filter_cache.evictions",
        "Evictions from the filter cache."),
    gauge("indices_query_cache_memory_size_bytes", "query_cache.memory_size_in_bytes",
        "Memory for the query cache."),
    gauge("indices_query_cache_cache_size", "query_cache.cache_size",
        "Entries in the query cache."),
    counter("indices_query_cache_cache_total", "query_cache.cache_count",
        "Entries ever put in the query cache."),
    counter("indices_query_cache_total", "query_cache.total_count", "Look-ups in the query cache."),
    counter("indices_query_cache_evictions", "query_cache.evictions",
        "Evictions from the query cache."),
    gauge("indices_request_cache_memory_size_bytes", "request_cache.memory_size_in_bytes",
        "Memory for the request cache."),
    counter("indices_request_cache_evictions", "request_cache.evictions",
        "Evictions from the request cache."),
    gauge("indices_segments_count", "segments.count", "Segments on the node."),
    gauge("indices_segments_memory_bytes", "segments.memory_in_bytes", "Memory for segments."),
    gauge("indices_segments_doc_values_memory_in_bytes", "segments.doc_values_memory_in_bytes",
        "Memory for doc values."),
    gauge("indices_segments_fixed_bit_set_memory_in_bytes",
        "segments.fixed_bit_set_memory_in_bytes",
        "Memory for bit sets for nested and join fields."),
    gauge("indices_segments_index_writer_memory_in_bytes", "segments.index_writer_memory_in_bytes",
        "Memory for index writers."),
    gauge("indices_segments_norms_memory_in_bytes", "segments.norms_memory_in_bytes",
        "Memory for norms."),
    gauge("indices_segments_points_memory_in_bytes", "segments.points_memory_in_bytes",
        "Memory for points."),
    gauge("indices_segments_stored_fields_memory_in_bytes",
        "segments.stored_fields_memory_in_bytes",
        "Memory for stored fields."),
    gauge("indices_segments_term_vectors_memory_in_bytes", "segments.term_vectors_memory_in_bytes",
        "Memory for term vectors."),
    gauge("indices_segments_terms_memory_in_bytes", "segments.terms_memory_in_bytes",
        "Memory for terms."),
    gauge("indices_segments_version_map_memory_in_bytes", "segments.version_map_memory_in_bytes",
        "Memory for version maps."),
]};

#[rustfmt::skip]
const CACHE_HITS: Table = Table { rows: "indices", labels: &[Fixed("cache", "hit")], metrics: &[
    counter("indices_query_cache_count", "query_cache.hit_count", "Hits in the query cache."),
    counter("indices_request_cache_count", "request_cache.hit_count", "Hits in the request cache."),
]};

#[rustfmt::skip]
const CACHE_MISSES: Table = Table { rows: "indices", labels: &[Fixed("cache", "miss")], metrics: &[
    counter("indices_query_miss_count", "query_cache.miss_count", "Misses in the query cache."),
    counter("indices_request_miss_count", "request_cache.miss_count",
        "Misses in the request cache."),
]};

#[rustfmt::skip]
const MACHINE: Table = Table { rows: "", labels: &[], metrics: &[
    gauge("os_cpu_percent", "os.cpu.percent",
        "Recent CPU use of the whole machine.").unless_negative(),
    gauge("os_load1", "os.cpu.load_average.1m", "Load average over one minute.").unless_negative(),
    gauge("os_load5", "os.cpu.load_average.5m",
        "Load average over five minutes.").unless_negative(),
    gauge("os_load15", "os.cpu.load_average.15m",
        "Load average over fifteen minutes.").unless_negative(),
    gauge("os_mem_free_bytes", "os.mem.free_in_bytes", "Free memory of the machine."),
    gauge("os_mem_used_bytes", "os.mem.used_in_bytes", "Used memory of the machine."),
    gauge("os_mem_actual_free_bytes", "os.mem.actual_free_in_bytes",
        "Free memory, counting caches as free."),
    gauge("os_mem_actual_used_bytes", "os.mem.actual_used_in_bytes",
        "Used memory, not counting caches."),
    gauge("process_cpu_percent", "process.cpu.percent",
        "Recent CPU use of the node's process.").unless_negative(),
    seconds("process_cpu_seconds_total", "process.cpu.total_in_millis",
        "CPU time of the node's process."),
    gauge("process_open_files_count", "process.open_file_descriptors",
        "Open files.").unless_negative(),
    gauge("process_max_files_descriptors", "process.max_file_descriptors",
        "The limit on open files.").unless_negative(),
    gauge("process_mem_resident_size_bytes", "process.mem.resident_in_bytes",
        "Resident memory of the process."),
    gauge("process_mem_share_size_bytes", "process.mem.share_in_bytes",
        "Shared memory of the process."),
    gauge("process_mem_virtual_size_bytes", "process.mem.total_virtual_in_bytes",
        "Virtual memory of the process.").unless_negative(),
    counter("transport_rx_packets_total", "transport.rx_count",
        "Messages received from other nodes."),
    counter("transport_rx_size_bytes_total", "transport.rx_size_in_bytes",
        "Bytes received from other nodes."),
    counter("transport_tx_packets_total", "transport.tx_count", "Messages sent to other nodes."),
    counter("transport_tx_size_bytes_total", "transport.tx_size_in_bytes",
        "Bytes sent to other nodes."),
]};

/// The label means nothing, but queries may match on it.
#[rustfmt::skip]
const UPTIME: Table = Table { rows: "jvm", labels: &[Fixed("type", "mapped")], metrics: &[
    gauge("jvm_uptime_seconds", "uptime_in_millis", "Time since the JVM started.").millis(),
]};

#[rustfmt::skip]
const HEAP: Table = Table { rows: "jvm.mem", labels: &[Fixed("area", "heap")], metrics: &[
    gauge("jvm_memory_used_bytes", "heap_used_in_bytes", MEMORY_USED),
    gauge("jvm_memory_committed_bytes", "heap_committed_in_bytes", MEMORY_COMMITTED),
    gauge("jvm_memory_max_bytes", "heap_max_in_bytes",
        "The most memory that the JVM may use in this area."),
]};

#[rustfmt::skip]
const NON_HEAP: Table = Table { rows: "jvm.mem", labels: &[Fixed("area", "non-heap")], metrics: &[
    gauge("jvm_memory_used_bytes", "non_heap_used_in_bytes", MEMORY_USED),
    gauge("jvm_memory_committed_bytes", "non_heap_committed_in_bytes", MEMORY_COMMITTED),
]};

#[rustfmt::skip]
const MEMORY_POOLS: Table = Table { rows: "jvm.mem.pools.*", labels: &[Key("pool")], metrics: &[
    gauge("jvm_memory_pool_used_bytes", "used_in_bytes", "Memory in use in the pool."),
    counter("jvm_memory_pool_max_bytes", "max_in_bytes", "The pool's limit."),
    counter("jvm_memory_pool_peak_used_bytes", "peak_used_in_bytes",
        "The most that the pool has held."),
    counter("jvm_memory_pool_peak_max_bytes", "peak_max_in_bytes",
        "The highest limit that the pool has had."),
]};

#[rustfmt::skip]
const BUFFER_POOLS: Table = Table { rows: "jvm.buffer_pools.*", labels: &[Key("type")], metrics: &[
    gauge("jvm_buffer_pool_used_bytes", "used_in_bytes", "Memory in buffers of this type."),
]};

#[rustfmt::skip]
const COLLECTORS: Table = Table { rows: "jvm.gc.collectors.*", labels: &[Key("gc")], metrics: &[
    counter("jvm_gc_collection_seconds_count", "collection_count", "Garbage collections."),
    seconds("jvm_gc_collection_seconds_sum", "collection_time_in_millis",
        "Time spent collecting garbage."),
]};

#[rustfmt::skip]
const THREAD_POOLS: Table = Table { rows: "thread_pool.*", labels: &[Key("type")], metrics: &[
    gauge("thread_pool_threads_count", "threads", "Threads in the pool."),
    gauge("thread_pool_active_count", "active", "Threads that are busy."),
    gauge("thread_pool_largest_count", "largest", "The most threads that the pool has had."),
    gauge("thread_pool_queue_count", "queue", "Tasks that wait for a thread."),
    counter("thread_pool_completed_count", "completed", "Tasks finished."),
    counter("thread_pool_rejected_count", "rejected", "Tasks turned away."),
]};

#[rustfmt::skip]
const BREAKERS: Table = Table { rows: "breakers.*", labels: &[Key("breaker")], metrics: &[
    gauge("breakers_estimated_size_bytes", "estimated_size_in_bytes",
        "Memory that the circuit breaker accounts for."),
    gauge("breakers_limit_size_bytes", "limit_size_in_bytes",
        "Memory at which the circuit breaker trips."),
    counter("breakers_overhead", "overhead",
        "The factor by which the circuit breaker multiplies its estimates."),
    counter("breakers_tripped", "tripped", "Times that the circuit breaker has tripped."),
]};

#[rustfmt::skip]
const DATA_PATHS: Table = Table {
  rows: "fs.data.[]",
  labels: &[Field("mount", "mount"), Field("path", "path")],
  metrics: &[
    gauge("filesystem_data_size_bytes", "total_in_bytes",
        "Size of the file system that holds the data path."),
    gauge("filesystem_data_free_bytes", "free_in_bytes", "Unallocated space on that file system."),
    gauge("filesystem_data_available_bytes", "available_in_bytes",
        "Space there that the node may use."),
]};

#[rustfmt::skip]
const DEVICES: Table = Table {
  rows: "fs.io_stats.devices.[]", labels: &[Field("device", "device_name")], metrics: &[
    counter("filesystem_io_stats_device_operations_count", "operations",
        "Reads and writes on the device."),
    counter("filesystem_io_stats_device_read_operations_count", "read_operations",
        "Reads from the device."),
    counter("filesystem_io_stats_device_write_operations_count", "write_operations",
        "Writes to the device."),
    counter("filesystem_io_stats_device_read_size_kilobytes_sum", "read_kilobytes",
        "Kilobytes read from the device."),
    counter("filesystem_io_stats_device_write_size_kilobytes_sum", "write_kilobytes",
        "Kilobytes written to the device."),
]};

/// These series carry no roles.
#[rustfmt::skip]
pub const INDEXING_PRESSURE: Table = Table {
  rows: "indexing_pressure.*",
  labels: &[Key("indexing_pressure")],
  metrics: &[
    gauge("indexing_pressure_current_all_in_bytes", "current.all_in_bytes",
        "Memory held by writes under way."),
    gauge("indexing_pressure_limit_in_bytes", "limit_in_bytes",
        "Memory at which further writes are turned away."),
]};
