image: docker.io/valkey/valkey:8
# For data. The container may use half as much again, and 32 MiB more.
memoryMiB: 64
password: ""
# Whether the pods name the user of the image. Some platforms assign one.
setUser: true
