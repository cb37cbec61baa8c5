#!/usr/bin/env bats
# Containers' names in selectors and tables.

load ../harness
load ctl

WEB=4f1c9a07be5d23688d0e7a41c6b39f52a7d8e1036c4b5f9a2e8d7c60b1a3f495
DB=0be2d1c3a49587f60be2d1c3a49587f60be2d1c3a49587f60be2d1c3a49587f6
CACHE=db52d1c3a49587f60be2d1c3a49587f60be2d1c3a49587f60be2d1c3a49587f6

setup() {
	harness_setup
	make_recording night.profd <<-EOF
		span|100|200|0|0
		100|200|400|pid=1 unit=cri-containerd-$WEB.scope container=$WEB container_name=api pod=web-7d9 namespace=shop|main
		100|200|200|pid=2 unit=docker-$DB.scope container=$DB container_name=db|main
		100|200|100|pid=3 unit=cache.service container=$CACHE container_name=cache|main
	EOF
}

# selects SAMPLES SELECTOR...
selects() {
	json_is ".summary.samples == $1" night top "${@:2}"
}

@test "a container is selected by its name, its pod, a glob or its id" {
	selects 400 --container api
	selects 400 --container shop/web-7d9/api
	selects 400 --container 'shop/web-*'
	selects 400 --label pod=web-7d9 --label namespace=shop
	selects 500 --container 4f --container 'ca*'
	selects 200 --container db
	selects 100 --container db5
	says 0 "give it to --container" night top -u shop/web-7d9/api
}

@test "tables show a container's short name, and JSON its labels" {
	night top --by unit >table
	grep -E ' shop/web-7d9/api \(4f1c9a07be5d\)$' table
	grep -E ' db \(0be2d1c3a495\)$' table
	grep -E ' cache\.service$' table
	night timeline --by container | grep -F 'container=cache (db52d1c3a495)'
	json_is ".rows[0].labels == {unit: \"cri-containerd-$WEB.scope\", pod: \"web-7d9\"}" night top --by unit,pod
	night export --format pprof -o out.pb.gz
	json_is '.rows[0].labels.namespace == "shop"' ctl top -i out.pb.gz --by namespace
}
