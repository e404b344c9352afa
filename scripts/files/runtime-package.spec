Name: kubewright-runtime
Version: 1
Release: 1
BuildArch: noarch
License: none
Summary: Stands for the containerd that Kubewright keeps in /usr/local/bin
Provides: containerd.io = 99, containerd = 99
Conflicts: containerd.io < 99, containerd < 99

%description
%{summary}.

%files
