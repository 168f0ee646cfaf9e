- role: system
  content: Be brief
{% for n in [1, 2] %}
- role: user
  content: {{ word | dump }}
{% endfor %}
