/* Names out of each engine's files, and which cgroup is a container's own. */
#include "proc/container_names.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "../../support/engine_files.h"
#include "proc/cgroup_path.h"

#include <cmocka.h>

/* "namespace/pod/name", or "" for none. */
static const char *names_in(enum engine_format format, const char *text)
{
	static char joined[sizeof(struct container_names)];
	struct container_names names;
	if (!container_names_parse(format, WEB_ID, text, strlen(text), &names))
		return "";
	snprintf(joined, sizeof(joined), "%s/%s/%s", names.namespace, names.pod, names.name);
	return joined;
}

#define EXPECT(expected, format, text) assert_string_equal(names_in(format, text), expected)

static void each_engine_gives_its_names(UNUSED void **state)
{
	EXPECT("shop/web-7d9/api", ENGINE_CONTAINERD, BUNDLE(CONTAINERD_API));
	EXPECT("shop/web-7d9/POD", ENGINE_CONTAINERD,
	       BUNDLE(CONTAINERD_POD ",\"io.kubernetes.cri.container-type\":\"sandbox\""));
	EXPECT("//web", ENGINE_CONTAINERD, BUNDLE("\"nerdctl/name\":\"web\""));
	EXPECT("shop/web-7d9/api", ENGINE_CRI_O,
	       BUNDLE("\"io.container.manager\":\"cri-o\"," KUBELET_LABELS));
	EXPECT("//shop_web.1", ENGINE_DOCKER, DOCKER_CONFIG("shop_web.1", ""));
	EXPECT("shop/web-7d9/api", ENGINE_DOCKER,
	       DOCKER_CONFIG("k8s_api_web-7d9_shop_7d3c1e52_0", KUBELET_LABELS));
	EXPECT("//web", ENGINE_PODMAN, PODMAN_LIST("web"));
	EXPECT("shop/web-7d9/side-car", ENGINE_KUBELET, "web-7d9_shop_side-car-" WEB_ID ".log");
}

static void an_image_a_pod_or_a_user_cannot_claim_another_pod(UNUSED void **state)
{
	EXPECT("//web", ENGINE_DOCKER, DOCKER_CONFIG("web", KUBELET_LABELS));
	EXPECT("//k8s_api_web-7d9_shop_0", ENGINE_ROOTLESS_DOCKER,
	       DOCKER_CONFIG("k8s_api_web-7d9_shop_0", KUBELET_LABELS));
	EXPECT("", ENGINE_CRI_O, BUNDLE("\"io.container.manager\":\"libpod\"," KUBELET_LABELS));
	EXPECT("", ENGINE_CRI_O, BUNDLE(CONTAINERD_API));
	EXPECT("", ENGINE_CONTAINERD, BUNDLE(KUBELET_LABELS));
}

static void another_containers_entry_is_no_name(UNUSED void **state)
{
	EXPECT("", ENGINE_DOCKER, "{\"ID\":\"" OTHER_ID "\",\"Name\":\"/other\"}");
	EXPECT("", ENGINE_PODMAN, "[{\"id\":\"" OTHER_ID "\",\"names\":[\"" WEB_ID "\"]}]");
	EXPECT("", ENGINE_KUBELET, "web_shop_api-" OTHER_ID ".log");
}

static void what_no_engine_would_accept_is_no_name(UNUSED void **state)
{
	EXPECT("", ENGINE_PODMAN, PODMAN_LIST("shop/web-7d9/api"));
	EXPECT("", ENGINE_PODMAN, PODMAN_LIST("web\\u0000more"));
	EXPECT("", ENGINE_PODMAN, PODMAN_LIST("web\\u001b[31m"));
	EXPECT("", ENGINE_PODMAN, PODMAN_LIST("-rf"));
	EXPECT("", ENGINE_PODMAN, PODMAN_LIST(WEB_ID WEB_ID WEB_ID WEB_ID));
	EXPECT("", ENGINE_PODMAN, "[{\"id\":\"" WEB_ID "\",\"names\":[\"web\"");
	EXPECT("", ENGINE_PODMAN, "[{\"id\":\"" WEB_ID "\",\"names\":{\"0\":1}}]");
	EXPECT("", ENGINE_CONTAINERD, BUNDLE(CONTAINERD_POD));
	EXPECT("", ENGINE_KUBELET, "web_api-" WEB_ID ".log");
	EXPECT("", ENGINE_KUBELET, "__api-" WEB_ID ".log");
	EXPECT("", ENGINE_KUBELET, "a_b_c_d-" WEB_ID ".log");

	struct container_names endless;
	memset(&endless, 'a', sizeof(endless));
	assert_false(container_names_are_valid(&endless));
}

#define EXPECT_TOP(top, below) assert_int_equal(cgroup_path_container_top(top below), strlen(top))

static void a_container_within_another_has_no_cgroup_of_its_own(UNUSED void **state)
{
	EXPECT_TOP("/system.slice/docker-" WEB_ID ".scope", "");
	EXPECT_TOP("/kubepods/burstable/pod7d3c1e52-09ab/" WEB_ID, "/init.scope");
	EXPECT_TOP("/machine-libpod_pod_" OTHER_ID ".slice/libpod-" WEB_ID ".scope", "/container");
	EXPECT_TOP("/libpod_parent/" OTHER_ID "/libpod-" WEB_ID, "");
	EXPECT_TOP("", "/docker/" OTHER_ID "/docker/" WEB_ID);
	EXPECT_TOP("", "/lxc.payload.box/docker/" WEB_ID);
	EXPECT_TOP("", "/lxc.payload.box");
	EXPECT_TOP("", "/machine.slice/libpod-conmon-" WEB_ID ".scope");
	EXPECT_TOP("", "/system.slice/nginx.service");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_engine_gives_its_names),
		cmocka_unit_test(an_image_a_pod_or_a_user_cannot_claim_another_pod),
		cmocka_unit_test(another_containers_entry_is_no_name),
		cmocka_unit_test(what_no_engine_would_accept_is_no_name),
		cmocka_unit_test(a_container_within_another_has_no_cgroup_of_its_own),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
