# Every entry that matches a host applies to it. Copy this directory, change it to suit your lab,
# and run "lull roles plan" on it before "lull roles push".

- roles: [base, mpi]
  # vars:
  #   admin_key: ssh-ed25519 AAAA... admin
  #   night_window: 01:00-05:00

- hosts: mem >= 4G
  roles: [ocean]

# If an NFS server has the homes:
#
# - hosts: name != "files"
#   roles: [nfs-homes]
#   vars: {homes_from: "files:/home"}

# If the lab has no NFS yet, one always-on machine can share a work directory:
#
# - vars: {work_server: head, work_network: 192.168.1.0/24}
# - hosts: name == "head"
#   roles: [work-server]
# - hosts: name != "head"
#   roles: [work-client]
