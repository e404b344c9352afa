module kubewright/lab/simulator

go 1.27.0

require (
	github.com/google/uuid v1.6.0
	github.com/vmware/govmomi v0.56.2
)

require (
	golang.org/x/text v0.45.0 // indirect
	gopkg.in/yaml.v3 v3.0.1 // indirect
)
