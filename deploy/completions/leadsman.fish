# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_leadsman_global_optspecs
    string join \n act= interval= web.listen-address= web.telemetry-path= web.config.file= config= context= es.uri= es.timeout= es.ca= es.client-cert= es.client-private-key= es.ssl-skip-verify no-es.ssl-skip-verify aws.region= aws.role-arn= es.node= es.index-patterns= es.clusterinfo.interval= tasks.actions= es.all no-es.all es.indices no-es.indices es.shards no-es.shards es.aliases no-es.aliases es.indices_settings no-es.indices_settings es.indices_mappings no-es.indices_mappings collector.cluster-info no-collector.cluster-info collector.clustersettings no-collector.clustersettings collector.snapshots no-collector.snapshots collector.data-stream no-collector.data-stream collector.slm no-collector.slm collector.ilm no-collector.ilm collector.health-report no-collector.health-report collector.tasks no-collector.tasks web.systemd-socket= config.file= help-long= help-man= no-web.systemd-socket log.level= log.format= log.output= h/help V/version
end

function __fish_leadsman_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_leadsman_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_leadsman_using_subcommand
    set -l cmd (__fish_leadsman_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c leadsman -n "__fish_leadsman_needs_command" -l act -d 'The jobs that may write; with none named, nothing is written anywhere' -r -f -a "es-scaling\t''
node-upgrade\t''
idle\t''"
complete -c leadsman -n "__fish_leadsman_needs_command" -l interval -d 'The time between reconciles [default: 15s]' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l web.listen-address -d 'Where metrics, JSON and the status page are served; may be repeated' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l web.telemetry-path -d 'The path of the metrics' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l web.config.file -d 'TLS, client certificates and passwords for those addresses, in exporter-toolkit\'s format' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l config -d 'A configuration file, or a directory of them; may be repeated. `run` reads them again on SIGHUP and when they change' -r -F
complete -c leadsman -n "__fish_leadsman_needs_command" -l context -d 'The kubeconfig\'s context [default: its current one, or else the pod\'s service account]' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l es.uri -d 'The cluster\'s address; credentials come from ES_API_KEY, from ES_USERNAME and ES_PASSWORD, or from the URL' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l es.timeout -d 'The limit on each request [default: 5s]' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l es.ca -d 'PEM certificates to trust: a private CA\'s, or the server\'s own' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l es.client-cert -d 'A PEM client certificate' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l es.client-private-key -d 'The PEM key of the client certificate' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l aws.region -d 'Sign requests for Amazon OpenSearch Service in this region' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l aws.role-arn -d 'An IAM role to assume for signing' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l es.node -d 'The nodes to collect from' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l es.index-patterns -d 'The indices to ask about [default: all]' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l es.clusterinfo.interval -d 'How often its version is read; 0 is once' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l tasks.actions -d 'The actions whose tasks count' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l web.systemd-socket -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l config.file -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l help-long -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l help-man -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_needs_command" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_needs_command" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_needs_command" -l es.ssl-skip-verify -d 'Accept any server certificate'
complete -c leadsman -n "__fish_leadsman_needs_command" -l no-es.ssl-skip-verify
complete -c leadsman -n "__fish_leadsman_needs_command" -l es.all -d 'Collect from all nodes, whatever --es.node says'
complete -c leadsman -n "__fish_leadsman_needs_command" -l no-es.all
complete -c leadsman -n "__fish_leadsman_needs_command" -l es.indices -d 'Collect statistics of indices'
complete -c leadsman -n "__fish_leadsman_needs_command" -l no-es.indices
complete -c leadsman -n "__fish_leadsman_needs_command" -l es.shards -d 'Collect statistics of shards, and of indices'
complete -c leadsman -n "__fish_leadsman_needs_command" -l no-es.shards
complete -c leadsman -n "__fish_leadsman_needs_command" -l es.aliases -d 'Collect aliases along with indices [default: on]'
complete -c leadsman -n "__fish_leadsman_needs_command" -l no-es.aliases
complete -c leadsman -n "__fish_leadsman_needs_command" -l es.indices_settings -d 'Collect settings of indices'
complete -c leadsman -n "__fish_leadsman_needs_command" -l no-es.indices_settings
complete -c leadsman -n "__fish_leadsman_needs_command" -l es.indices_mappings -d 'Count the fields that each index maps'
complete -c leadsman -n "__fish_leadsman_needs_command" -l no-es.indices_mappings
complete -c leadsman -n "__fish_leadsman_needs_command" -l collector.cluster-info -d 'Collect the cluster\'s version [default: on]'
complete -c leadsman -n "__fish_leadsman_needs_command" -l no-collector.cluster-info
complete -c leadsman -n "__fish_leadsman_needs_command" -l collector.clustersettings -l es.cluster_settings -d 'Collect allocation settings and disk watermarks'
complete -c leadsman -n "__fish_leadsman_needs_command" -l no-collector.clustersettings
complete -c leadsman -n "__fish_leadsman_needs_command" -l collector.snapshots -l es.snapshots -d 'Collect the snapshots of each repository'
complete -c leadsman -n "__fish_leadsman_needs_command" -l no-collector.snapshots
complete -c leadsman -n "__fish_leadsman_needs_command" -l collector.data-stream -l es.data_stream -d 'Collect the size of each data stream'
complete -c leadsman -n "__fish_leadsman_needs_command" -l no-collector.data-stream
complete -c leadsman -n "__fish_leadsman_needs_command" -l collector.slm -l es.slm -d 'Collect snapshot lifecycle management'
complete -c leadsman -n "__fish_leadsman_needs_command" -l no-collector.slm
complete -c leadsman -n "__fish_leadsman_needs_command" -l collector.ilm -l es.ilm -d 'Collect index lifecycle management'
complete -c leadsman -n "__fish_leadsman_needs_command" -l no-collector.ilm
complete -c leadsman -n "__fish_leadsman_needs_command" -l collector.health-report -d 'Collect the health report of Elasticsearch 8.7 and later'
complete -c leadsman -n "__fish_leadsman_needs_command" -l no-collector.health-report
complete -c leadsman -n "__fish_leadsman_needs_command" -l collector.tasks -d 'Count running tasks by action'
complete -c leadsman -n "__fish_leadsman_needs_command" -l no-collector.tasks
complete -c leadsman -n "__fish_leadsman_needs_command" -l no-web.systemd-socket
complete -c leadsman -n "__fish_leadsman_needs_command" -s h -l help -d 'Print help'
complete -c leadsman -n "__fish_leadsman_needs_command" -s V -l version -d 'Print version'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "demo" -d 'Show the whole product on a simulated fleet with a fast clock'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "init" -d 'Read a search cluster and Kubernetes, and print a configuration to start from; never writes'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "run" -d 'Watch, recommend and publish; act only with --act'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "plan" -d 'Read the live systems once and say what would be done and why; never writes'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "report" -d 'Say what was saved, or would have been, from Leadsman\'s metrics in Prometheus'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "approve" -d 'Let the resize that is now advised go ahead, under `mode: approve`'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "scale" -d 'Keep a data set at a number of nodes or more for a while, starting now'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "pause" -d 'Pause a data set or rollout; what is under way finishes'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "resume" -d 'Resume a data set or rollout, clear its halt and retry its failed nodes'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "skip" -d 'Leave one node out of a rollout, until `resume --node`'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "wake" -d 'Bring sleeping applications back; needs no running server'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "release" -d 'Undo Leadsman\'s allocation exclusions, frozen rebalancing and cordons, and wake its sleepers'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "check-config" -d 'Report every error in a configuration, each with its line'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "what-if" -d 'Make one scaling decision from a described state'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "backtest" -d 'Replay a load history through the scaling policies, and compare cost and overload'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "jvm" -d 'Predict and check a search node\'s JVM options, without Java'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "hits" -d 'Turn an access log into "seconds since the last hit"'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "schema" -d 'Print the configuration\'s JSON Schema, for editors'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "completions" -d 'Print a completion script for a shell'
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "describe"
complete -c leadsman -n "__fish_leadsman_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c leadsman -n "__fish_leadsman_using_subcommand demo" -l speed -d 'How many times faster than real time the clock runs; the default makes a day last a minute' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand demo" -l for -d 'Stop after this much simulated time, such as 1d [default: run until interrupted]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand demo" -l web.listen-address -d 'Where metrics, JSON and the status page are served; may be repeated' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand demo" -l web.telemetry-path -d 'The path of the metrics' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand demo" -l web.config.file -d 'TLS, client certificates and passwords for those addresses, in exporter-toolkit\'s format' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand demo" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand demo" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand demo" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand demo" -s h -l help -d 'Print help'
complete -c leadsman -n "__fish_leadsman_using_subcommand init" -l es.uri -d 'The cluster\'s address; credentials come from ES_API_KEY, from ES_USERNAME and ES_PASSWORD, or from the URL' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand init" -l es.timeout -d 'The limit on each request [default: 5s]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand init" -l es.ca -d 'PEM certificates to trust: a private CA\'s, or the server\'s own' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand init" -l es.client-cert -d 'A PEM client certificate' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand init" -l es.client-private-key -d 'The PEM key of the client certificate' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand init" -l aws.region -d 'Sign requests for Amazon OpenSearch Service in this region' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand init" -l aws.role-arn -d 'An IAM role to assume for signing' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand init" -l context -d 'The kubeconfig\'s context [default: its current one, or else the pod\'s service account]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand init" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand init" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand init" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand init" -l es.ssl-skip-verify -d 'Accept any server certificate'
complete -c leadsman -n "__fish_leadsman_using_subcommand init" -l no-es.ssl-skip-verify
complete -c leadsman -n "__fish_leadsman_using_subcommand init" -s h -l help -d 'Print help'
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l act -d 'The jobs that may write; with none named, nothing is written anywhere' -r -f -a "es-scaling\t''
node-upgrade\t''
idle\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l interval -d 'The time between reconciles [default: 15s]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l web.listen-address -d 'Where metrics, JSON and the status page are served; may be repeated' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l web.telemetry-path -d 'The path of the metrics' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l web.config.file -d 'TLS, client certificates and passwords for those addresses, in exporter-toolkit\'s format' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l config -d 'A configuration file, or a directory of them; may be repeated. `run` reads them again on SIGHUP and when they change' -r -F
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l context -d 'The kubeconfig\'s context [default: its current one, or else the pod\'s service account]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l es.uri -d 'The cluster\'s address; credentials come from ES_API_KEY, from ES_USERNAME and ES_PASSWORD, or from the URL' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l es.timeout -d 'The limit on each request [default: 5s]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l es.ca -d 'PEM certificates to trust: a private CA\'s, or the server\'s own' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l es.client-cert -d 'A PEM client certificate' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l es.client-private-key -d 'The PEM key of the client certificate' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l aws.region -d 'Sign requests for Amazon OpenSearch Service in this region' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l aws.role-arn -d 'An IAM role to assume for signing' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l es.node -d 'The nodes to collect from' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l es.index-patterns -d 'The indices to ask about [default: all]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l es.clusterinfo.interval -d 'How often its version is read; 0 is once' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l tasks.actions -d 'The actions whose tasks count' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l web.systemd-socket -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l config.file -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l help-long -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l help-man -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l es.ssl-skip-verify -d 'Accept any server certificate'
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l no-es.ssl-skip-verify
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l es.all -d 'Collect from all nodes, whatever --es.node says'
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l no-es.all
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l es.indices -d 'Collect statistics of indices'
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l no-es.indices
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l es.shards -d 'Collect statistics of shards, and of indices'
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l no-es.shards
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l es.aliases -d 'Collect aliases along with indices [default: on]'
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l no-es.aliases
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l es.indices_settings -d 'Collect settings of indices'
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l no-es.indices_settings
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l es.indices_mappings -d 'Count the fields that each index maps'
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l no-es.indices_mappings
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l collector.cluster-info -d 'Collect the cluster\'s version [default: on]'
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l no-collector.cluster-info
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l collector.clustersettings -l es.cluster_settings -d 'Collect allocation settings and disk watermarks'
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l no-collector.clustersettings
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l collector.snapshots -l es.snapshots -d 'Collect the snapshots of each repository'
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l no-collector.snapshots
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l collector.data-stream -l es.data_stream -d 'Collect the size of each data stream'
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l no-collector.data-stream
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l collector.slm -l es.slm -d 'Collect snapshot lifecycle management'
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l no-collector.slm
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l collector.ilm -l es.ilm -d 'Collect index lifecycle management'
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l no-collector.ilm
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l collector.health-report -d 'Collect the health report of Elasticsearch 8.7 and later'
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l no-collector.health-report
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l collector.tasks -d 'Count running tasks by action'
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l no-collector.tasks
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -l no-web.systemd-socket
complete -c leadsman -n "__fish_leadsman_using_subcommand run" -s h -l help -d 'Print help'
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -s o -l output -d 'The form of the result' -r -f -a "text\t'Short tables and sentences'
json\t'One JSON document'"
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l config -d 'A configuration file, or a directory of them; may be repeated. `run` reads them again on SIGHUP and when they change' -r -F
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l context -d 'The kubeconfig\'s context [default: its current one, or else the pod\'s service account]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l es.uri -d 'The cluster\'s address; credentials come from ES_API_KEY, from ES_USERNAME and ES_PASSWORD, or from the URL' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l es.timeout -d 'The limit on each request [default: 5s]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l es.ca -d 'PEM certificates to trust: a private CA\'s, or the server\'s own' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l es.client-cert -d 'A PEM client certificate' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l es.client-private-key -d 'The PEM key of the client certificate' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l aws.region -d 'Sign requests for Amazon OpenSearch Service in this region' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l aws.role-arn -d 'An IAM role to assume for signing' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l es.node -d 'The nodes to collect from' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l es.index-patterns -d 'The indices to ask about [default: all]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l es.clusterinfo.interval -d 'How often its version is read; 0 is once' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l tasks.actions -d 'The actions whose tasks count' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l web.systemd-socket -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l config.file -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l help-long -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l help-man -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l web.config.file -d 'Accepted so that the command line of `run` can be tried here' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l es.ssl-skip-verify -d 'Accept any server certificate'
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l no-es.ssl-skip-verify
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l es.all -d 'Collect from all nodes, whatever --es.node says'
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l no-es.all
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l es.indices -d 'Collect statistics of indices'
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l no-es.indices
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l es.shards -d 'Collect statistics of shards, and of indices'
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l no-es.shards
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l es.aliases -d 'Collect aliases along with indices [default: on]'
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l no-es.aliases
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l es.indices_settings -d 'Collect settings of indices'
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l no-es.indices_settings
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l es.indices_mappings -d 'Count the fields that each index maps'
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l no-es.indices_mappings
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l collector.cluster-info -d 'Collect the cluster\'s version [default: on]'
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l no-collector.cluster-info
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l collector.clustersettings -l es.cluster_settings -d 'Collect allocation settings and disk watermarks'
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l no-collector.clustersettings
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l collector.snapshots -l es.snapshots -d 'Collect the snapshots of each repository'
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l no-collector.snapshots
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l collector.data-stream -l es.data_stream -d 'Collect the size of each data stream'
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l no-collector.data-stream
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l collector.slm -l es.slm -d 'Collect snapshot lifecycle management'
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l no-collector.slm
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l collector.ilm -l es.ilm -d 'Collect index lifecycle management'
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l no-collector.ilm
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l collector.health-report -d 'Collect the health report of Elasticsearch 8.7 and later'
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l no-collector.health-report
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l collector.tasks -d 'Count running tasks by action'
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l no-collector.tasks
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -l no-web.systemd-socket
complete -c leadsman -n "__fish_leadsman_using_subcommand plan" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c leadsman -n "__fish_leadsman_using_subcommand report" -l prometheus -d 'The Prometheus server that scrapes Leadsman' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand report" -l last -d 'How far back to look' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand report" -l until -d 'Where that period ends, such as 2026-03-01T00:00Z [default: now]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand report" -l match -d 'PromQL label matchers that choose one install of several, such as job="leadsman"' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand report" -s o -l output -d 'The form of the result' -r -f -a "text\t'Short tables and sentences'
json\t'One JSON document'"
complete -c leadsman -n "__fish_leadsman_using_subcommand report" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand report" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand report" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand report" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c leadsman -n "__fish_leadsman_using_subcommand approve" -l config -d 'A configuration file, or a directory of them; may be repeated. It may have errors, or be left out' -r -F
complete -c leadsman -n "__fish_leadsman_using_subcommand approve" -l state-namespace -d 'Where the install keeps its state [default: the file\'s stateNamespace, or else the context\'s namespace]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand approve" -l context -d 'The kubeconfig\'s context [default: its current one, or else the pod\'s service account]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand approve" -s o -l output -d 'The form of the result' -r -f -a "text\t'Short tables and sentences'
json\t'One JSON document'"
complete -c leadsman -n "__fish_leadsman_using_subcommand approve" -l nodes -d 'Approve it only if it still leads to this many nodes' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand approve" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand approve" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand approve" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand approve" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c leadsman -n "__fish_leadsman_using_subcommand scale" -l config -d 'A configuration file, or a directory of them; may be repeated. It may have errors, or be left out' -r -F
complete -c leadsman -n "__fish_leadsman_using_subcommand scale" -l state-namespace -d 'Where the install keeps its state [default: the file\'s stateNamespace, or else the context\'s namespace]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand scale" -l context -d 'The kubeconfig\'s context [default: its current one, or else the pod\'s service account]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand scale" -s o -l output -d 'The form of the result' -r -f -a "text\t'Short tables and sentences'
json\t'One JSON document'"
complete -c leadsman -n "__fish_leadsman_using_subcommand scale" -l nodes -d 'The fewest nodes. Load may still take it higher' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand scale" -l for -d 'For how long, such as 2h' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand scale" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand scale" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand scale" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand scale" -l clear -d 'End an earlier `scale` now'
complete -c leadsman -n "__fish_leadsman_using_subcommand scale" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c leadsman -n "__fish_leadsman_using_subcommand pause" -l job -d 'Which is meant, where a data set and a rollout have the same name' -r -f -a "es-scaling\t''
node-upgrade\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand pause" -l config -d 'A configuration file, or a directory of them; may be repeated. It may have errors, or be left out' -r -F
complete -c leadsman -n "__fish_leadsman_using_subcommand pause" -l state-namespace -d 'Where the install keeps its state [default: the file\'s stateNamespace, or else the context\'s namespace]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand pause" -l context -d 'The kubeconfig\'s context [default: its current one, or else the pod\'s service account]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand pause" -s o -l output -d 'The form of the result' -r -f -a "text\t'Short tables and sentences'
json\t'One JSON document'"
complete -c leadsman -n "__fish_leadsman_using_subcommand pause" -l for -d 'End the pause after this long, such as 2h [default: at `resume`]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand pause" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand pause" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand pause" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand pause" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c leadsman -n "__fish_leadsman_using_subcommand resume" -l job -d 'Which is meant, where a data set and a rollout have the same name' -r -f -a "es-scaling\t''
node-upgrade\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand resume" -l config -d 'A configuration file, or a directory of them; may be repeated. It may have errors, or be left out' -r -F
complete -c leadsman -n "__fish_leadsman_using_subcommand resume" -l state-namespace -d 'Where the install keeps its state [default: the file\'s stateNamespace, or else the context\'s namespace]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand resume" -l context -d 'The kubeconfig\'s context [default: its current one, or else the pod\'s service account]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand resume" -s o -l output -d 'The form of the result' -r -f -a "text\t'Short tables and sentences'
json\t'One JSON document'"
complete -c leadsman -n "__fish_leadsman_using_subcommand resume" -l node -d 'Retry only this failed node of the rollout, or end its `skip`' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand resume" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand resume" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand resume" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand resume" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c leadsman -n "__fish_leadsman_using_subcommand skip" -l config -d 'A configuration file, or a directory of them; may be repeated. It may have errors, or be left out' -r -F
complete -c leadsman -n "__fish_leadsman_using_subcommand skip" -l state-namespace -d 'Where the install keeps its state [default: the file\'s stateNamespace, or else the context\'s namespace]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand skip" -l context -d 'The kubeconfig\'s context [default: its current one, or else the pod\'s service account]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand skip" -s o -l output -d 'The form of the result' -r -f -a "text\t'Short tables and sentences'
json\t'One JSON document'"
complete -c leadsman -n "__fish_leadsman_using_subcommand skip" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand skip" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand skip" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand skip" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c leadsman -n "__fish_leadsman_using_subcommand wake" -l config -d 'A configuration file, or a directory of them; may be repeated. It may have errors, or be left out' -r -F
complete -c leadsman -n "__fish_leadsman_using_subcommand wake" -l state-namespace -d 'Where the install keeps its state [default: the file\'s stateNamespace, or else the context\'s namespace]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand wake" -l context -d 'The kubeconfig\'s context [default: its current one, or else the pod\'s service account]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand wake" -s o -l output -d 'The form of the result' -r -f -a "text\t'Short tables and sentences'
json\t'One JSON document'"
complete -c leadsman -n "__fish_leadsman_using_subcommand wake" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand wake" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand wake" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand wake" -l all -d 'Every application that this install has put to sleep, whether or not a rule still selects it. With neither --config nor --state-namespace, those of all installs'
complete -c leadsman -n "__fish_leadsman_using_subcommand wake" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c leadsman -n "__fish_leadsman_using_subcommand release" -l config -d 'A configuration file, or a directory of them; may be repeated' -r -F
complete -c leadsman -n "__fish_leadsman_using_subcommand release" -l context -d 'The kubeconfig\'s context [default: its current one, or else the pod\'s service account]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand release" -s o -l output -d 'The form of the result' -r -f -a "text\t'Short tables and sentences'
json\t'One JSON document'"
complete -c leadsman -n "__fish_leadsman_using_subcommand release" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand release" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand release" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand release" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c leadsman -n "__fish_leadsman_using_subcommand check-config" -s o -l output -d 'The form of the result' -r -f -a "text\t'Short tables and sentences'
json\t'One JSON document'"
complete -c leadsman -n "__fish_leadsman_using_subcommand check-config" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand check-config" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand check-config" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand check-config" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c leadsman -n "__fish_leadsman_using_subcommand what-if" -s o -l output -d 'The form of the result' -r -f -a "text\t'Short tables and sentences'
json\t'One JSON document'"
complete -c leadsman -n "__fish_leadsman_using_subcommand what-if" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand what-if" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand what-if" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand what-if" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l config -d 'Instead of a state: a configuration file or directory, whose data set is read from the live cluster; may be repeated' -r -F
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l data-set -d 'Which data set of the configuration [default: its only one]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l context -d 'The kubeconfig\'s context [default: its current one, or else the pod\'s service account]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l node-capacity -d 'The load that takes one node to 100% CPU, in the trace\'s unit. Not needed for a data set\'s own load from Prometheus' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l overload-cpu -d 'The busiest node\'s CPU percentage above which a minute counts as overloaded' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l chart -d 'Draw load, capacity and overload under the state\'s policy, as SVG' -r -F
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l hpa-target -d 'The CPU target of the HPA rule that is shown for comparison [default: the state\'s targetCPU]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l hpa-window -d 'That rule\'s stabilization window' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -s o -l output -d 'The form of the result' -r -f -a "text\t'Short tables and sentences'
json\t'One JSON document'"
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l trace -d 'A CSV file with a time and a load on each row, or - for standard input' -r -F
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l column -d 'The load\'s column, by heading or position, if the file has several' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l date-order -d 'How to read 01/02/2026, if no date in the file settles it' -r -f -a "dmy\t''
mdy\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l decimal-mark -d 'How to read 1,234 and 1.234, if no load in the file settles it' -r -f -a "point\t''
comma\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l prometheus -d 'Instead of a file: the Prometheus server to ask [default: the data set\'s history]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l query -d 'A query that gives the load as one series [default: the data set\'s own]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l last -d 'How far back to ask' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l until -d 'Where that period ends, such as 2026-03-01T00:00Z [default: now]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l step -d 'The time between the query\'s points, from 1m up' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l tune -d 'Search for settings on the first two thirds of the load, and try them on the rest'
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -l compare -d 'With --output json, replay the other policies and the HPA rule too, as the table always does'
complete -c leadsman -n "__fish_leadsman_using_subcommand backtest" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and not __fish_seen_subcommand_from resolve check help" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and not __fish_seen_subcommand_from resolve check help" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and not __fish_seen_subcommand_from resolve check help" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and not __fish_seen_subcommand_from resolve check help" -s h -l help -d 'Print help'
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and not __fish_seen_subcommand_from resolve check help" -f -a "resolve" -d 'List the options that a node would start with, and where each comes from'
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and not __fish_seen_subcommand_from resolve check help" -f -a "check" -d 'Say whether a node would start, and what is wrong with its options'
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and not __fish_seen_subcommand_from resolve check help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from resolve" -l config-dir -d 'The directory that holds jvm.options and jvm.options.d' -r -F
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from resolve" -l product -d 'elasticsearch or opensearch' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from resolve" -l product-version -d 'The product\'s release, such as 8.19.3' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from resolve" -l java -d 'The Java that the node would run on, such as 21' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from resolve" -l arch -d 'The node\'s processor: x86-64 (amd64) or aarch64 (arm64)' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from resolve" -l memory -d 'The memory of the machine or the container, such as 16g' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from resolve" -l roles -d 'The node\'s roles, such as master,data' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from resolve" -l java-opts -d 'The value of ES_JAVA_OPTS or OPENSEARCH_JAVA_OPTS' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from resolve" -l tmp-dir -d 'The value of ES_TMPDIR or OPENSEARCH_TMPDIR; without it the placeholder stays' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from resolve" -s o -l output -d 'The form of the result' -r -f -a "text\t'Short tables and sentences'
json\t'One JSON document'"
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from resolve" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from resolve" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from resolve" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from resolve" -l show-secrets -d 'List values that look like passwords, keys or tokens, which are otherwise ***'
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from resolve" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l config-dir -d 'The directory that holds jvm.options and jvm.options.d' -r -F
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l product -d 'elasticsearch or opensearch' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l product-version -d 'The product\'s release, such as 8.19.3' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l java -d 'The Java that the node would run on, such as 21' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l arch -d 'The node\'s processor: x86-64 (amd64) or aarch64 (arm64)' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l memory -d 'The memory of the machine or the container, such as 16g' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l roles -d 'The node\'s roles, such as master,data' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l java-opts -d 'The value of ES_JAVA_OPTS or OPENSEARCH_JAVA_OPTS' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l tmp-dir -d 'The value of ES_TMPDIR or OPENSEARCH_TMPDIR; without it the placeholder stays' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -s o -l output -d 'The form of the result' -r -f -a "text\t'Short tables and sentences'
json\t'One JSON document'"
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l es.uri -d 'The cluster\'s address; credentials come from ES_API_KEY, from ES_USERNAME and ES_PASSWORD, or from the URL' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l es.timeout -d 'The limit on each request [default: 5s]' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l es.ca -d 'PEM certificates to trust: a private CA\'s, or the server\'s own' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l es.client-cert -d 'A PEM client certificate' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l es.client-private-key -d 'The PEM key of the client certificate' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l aws.region -d 'Sign requests for Amazon OpenSearch Service in this region' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l aws.role-arn -d 'An IAM role to assume for signing' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l show-secrets -d 'List values that look like passwords, keys or tokens, which are otherwise ***'
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l es.ssl-skip-verify -d 'Accept any server certificate'
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -l no-es.ssl-skip-verify
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from check" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from help" -f -a "resolve" -d 'List the options that a node would start with, and where each comes from'
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from help" -f -a "check" -d 'Say whether a node would start, and what is wrong with its options'
complete -c leadsman -n "__fish_leadsman_using_subcommand jvm; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c leadsman -n "__fish_leadsman_using_subcommand hits" -l format -d 'auto, common, combined, vhost, apache, nginx, ingress-nginx, traefik, envoy, haproxy, caddy, alb, jupyter or json; or a regular expression with the groups `time` and `path` (or `request`), and optionally `agent`' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand hits" -l ignore-path -d 'More paths that are noise, with * and ?; may be repeated' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand hits" -l ignore-agent -d 'Requests whose User-Agent contains this are noise; may be repeated' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand hits" -l app-port -d 'Count a connection to this port of the pod as activity while it lasts, such as a WebSocket' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand hits" -l web.listen-address -d 'Where /metrics is served' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand hits" -s o -l output -d 'The form of the result of --once' -r -f -a "text\t'Short tables and sentences'
json\t'One JSON document'"
complete -c leadsman -n "__fish_leadsman_using_subcommand hits" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand hits" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand hits" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand hits" -l once -d 'Read to the end, print the counts and the last hit, and exit'
complete -c leadsman -n "__fish_leadsman_using_subcommand hits" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c leadsman -n "__fish_leadsman_using_subcommand schema" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand schema" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand schema" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand schema" -s h -l help -d 'Print help'
complete -c leadsman -n "__fish_leadsman_using_subcommand completions" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand completions" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand completions" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand completions" -s h -l help -d 'Print help'
complete -c leadsman -n "__fish_leadsman_using_subcommand describe" -l log.level -d 'The least severity that is logged: debug, info, warn or error' -r
complete -c leadsman -n "__fish_leadsman_using_subcommand describe" -l log.format -d 'The form of log lines' -r -f -a "logfmt\t''
json\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand describe" -l log.output -d 'Where log lines go' -r -f -a "stderr\t''
stdout\t''"
complete -c leadsman -n "__fish_leadsman_using_subcommand describe" -s h -l help -d 'Print help'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "demo" -d 'Show the whole product on a simulated fleet with a fast clock'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "init" -d 'Read a search cluster and Kubernetes, and print a configuration to start from; never writes'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "run" -d 'Watch, recommend and publish; act only with --act'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "plan" -d 'Read the live systems once and say what would be done and why; never writes'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "report" -d 'Say what was saved, or would have been, from Leadsman\'s metrics in Prometheus'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "approve" -d 'Let the resize that is now advised go ahead, under `mode: approve`'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "scale" -d 'Keep a data set at a number of nodes or more for a while, starting now'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "pause" -d 'Pause a data set or rollout; what is under way finishes'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "resume" -d 'Resume a data set or rollout, clear its halt and retry its failed nodes'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "skip" -d 'Leave one node out of a rollout, until `resume --node`'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "wake" -d 'Bring sleeping applications back; needs no running server'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "release" -d 'Undo Leadsman\'s allocation exclusions, frozen rebalancing and cordons, and wake its sleepers'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "check-config" -d 'Report every error in a configuration, each with its line'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "what-if" -d 'Make one scaling decision from a described state'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "backtest" -d 'Replay a load history through the scaling policies, and compare cost and overload'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "jvm" -d 'Predict and check a search node\'s JVM options, without Java'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "hits" -d 'Turn an access log into "seconds since the last hit"'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "schema" -d 'Print the configuration\'s JSON Schema, for editors'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "completions" -d 'Print a completion script for a shell'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "describe"
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and not __fish_seen_subcommand_from demo init run plan report approve scale pause resume skip wake release check-config what-if backtest jvm hits schema completions describe help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and __fish_seen_subcommand_from jvm" -f -a "resolve" -d 'List the options that a node would start with, and where each comes from'
complete -c leadsman -n "__fish_leadsman_using_subcommand help; and __fish_seen_subcommand_from jvm" -f -a "check" -d 'Say whether a node would start, and what is wrong with its options'
