module github.com/tencentcloud/tencentcloud-sdk-go/tencentcloud/vpc

go 1.27.0
