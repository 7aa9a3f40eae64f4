/** @type {Record<string, { query: string, variables?: string }>} */
export const EXAMPLES = {
  'Latest runs': {
    query: `query Latest($limit: Int) {
  runs(limit: $limit) {
    items {
      externalId
      trainName
      trainState
      durationMs
      output
    }
    next
  }
}`,
    variables: '{ "limit": 5 }',
  },
  'Every event': {
    query: `subscription {
  events {
    ... on Event {
      eventType
      externalId
      trainName
      progress { done total }
      output
    }
    ... on Notice { type reason }
  }
}`,
  },
  'Completed runs': {
    query: `subscription {
  onTrainCompleted {
    externalId
    trainName
    output
  }
}`,
  },
  'Cancel a run': {
    query: `mutation Cancel($id: String!) {
  cancelRun(externalId: $id) {
    success
    message
  }
}`,
    variables: '{ "id": "order-1042" }',
  },
};
