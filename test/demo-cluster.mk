.PHONY: demo-cluster
demo-cluster: setup-test
	@$(test_python) -m harness.demo_cluster
