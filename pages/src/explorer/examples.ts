export const EXAMPLES: Record<string, { query: string; variables?: string }> = {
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
    query: `subscription Everything {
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
    query: `subscription Completions {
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
