- type: function
  function:
    name: get_weather
    parameters: {type: object, properties: {city: {type: string}}, required: [city]}
