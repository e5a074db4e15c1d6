description: Homes from the NFS server that the variable homes_from names, as in files:/home
include: [base]
resources:
  - package: nfs-common
  # Homes on the machine's own disk are hidden by this, and not moved.
  - mount: /home
    device: "{{ .vars.homes_from }}"
    type: nfs
    # With "hard", a job waits out a restart of the server, and loses no write.
    options: [hard, nosuid, nodev, _netdev]
    require: package:nfs-common
