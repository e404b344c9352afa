def test_kubeadms_remarks_and_run_on_separators_do_not_reach_kubectl(node):
    node.fake("curl")
    node.file("etc/kubernetes/super-admin.conf", "")
    node.fake("kubewright-etcdctl")
    node.fake("cat", "true")
    node.fake("kubeadm", "printf '[patches] a: b: c\\n---\\na: 1\\n---b: 2\\n'")
    node.fake("kubectl", "cp inputs/kube-proxy.yaml $ROOT/applied")
    node.run("mkdir -p inputs $ROOT && bash steps/cluster.sh")
    assert (node.root / "applied").read_text() == "---\na: 1\n---\nb: 2\n"
