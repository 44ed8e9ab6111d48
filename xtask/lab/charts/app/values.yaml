kind: Deployment
replicas: 1
# Seconds before a pod listens.
startUp: 0
# A change of it rolls the pods, as a new image would.
revision: 1
