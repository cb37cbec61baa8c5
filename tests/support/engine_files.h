/* What the engines write about a container, less the fields that say nothing of its names. */
#pragma once

#define WEB_ID "4f1c9a07be5d23688d0e7a41c6b39f52a7d8e1036c4b5f9a2e8d7c60b1a3f495"
#define OTHER_ID "0be2d1c3a49587f60be2d1c3a49587f60be2d1c3a49587f60be2d1c3a49587f6"

#define BUNDLE(annotations)                                                                         \
	"{\"ociVersion\":\"1.2.0\",\"process\":{\"env\":[\"TOKEN=hunter2\"],\"rlimits\":"           \
	"[{\"type\":\"RLIMIT_CORE\",\"hard\":18446744073709551615}]},\"annotations\":{" annotations \
	"}}"

#define CONTAINERD_POD \
	"\"io.kubernetes.cri.sandbox-name\":\"web-7d9\",\"io.kubernetes.cri.sandbox-namespace\":\"shop\""
#define CONTAINERD_API                                                        \
	CONTAINERD_POD ",\"io.kubernetes.cri.container-type\":\"container\"," \
		       "\"io.kubernetes.cri.container-name\":\"api\""

#define KUBELET_LABELS                                                                     \
	"\"io.kubernetes.container.name\":\"api\",\"io.kubernetes.pod.name\":\"web-7d9\"," \
	"\"io.kubernetes.pod.namespace\":\"shop\""

#define DOCKER_CONFIG(name, labels)                                                          \
	"{\"ID\":\"" WEB_ID "\",\"Config\":{\"Env\":[\"TOKEN=hunter2\"],\"Labels\":{" labels \
	"}},\"Name\":\"/" name "\"}"

#define PODMAN_LIST(name)                                                    \
	"[{\"id\":\"" OTHER_ID "\",\"names\":[\"other\"]},{\"id\":\"" WEB_ID \
	"\",\"names\":[\"" name "\"]}]"
