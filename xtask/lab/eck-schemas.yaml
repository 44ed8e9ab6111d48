# Resources of the shape of ECK's, with only the fields that Leadsman and the scenarios use.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: elasticsearches.elasticsearch.k8s.elastic.co}
spec:
  group: elasticsearch.k8s.elastic.co
  names: {kind: Elasticsearch, plural: elasticsearches}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              required: [version, nodeSets]
              properties:
                version: {type: string}
                image: {type: string}
                nodeSets:
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties: {name: {type: string}, count: {type: integer}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: elasticsearchautoscalers.autoscaling.k8s.elastic.co}
spec:
  group: autoscaling.k8s.elastic.co
  names: {kind: ElasticsearchAutoscaler, plural: elasticsearchautoscalers}
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
